from contextlib import closing

import pytest

from tests.cluster.hosts import Network


@pytest.fixture(scope="module")
def network(tmp_path_factory, pytestconfig):
    with closing(
        Network(tmp_path_factory.mktemp("hosts"), pytestconfig.cache.mkdir("hosts"))
    ) as up:
        yield up
