"""`python -m sweep check NAME`: the contract tests on one learner or channel."""

from collections.abc import Sequence

from sweep import console
from sweep.commands.cli import Parser
from sweep.config import compose, overrides
from sweep.config.overrides import Override
from sweep.config.schema import Config
from sweep.errors import SweepError, unknown
from sweep.plan import checks
from sweep.plan.expansion import expand
from sweep.plugins.catalog import Catalog
from sweep.plugins.plugin import CODE_KEYS

_USAGE = """\
usage: python -m sweep check NAME [--config-dir DIR] [KEY=VALUE ...]

Run the contract tests on a learner (on bsc, bec and tsybakov, at d = 1 and 3) or on a channel
(with pba). The keys are those of a sweep, and choose other settings. Nothing is stored."""


def main(arguments: Sequence[str]) -> int:
    options = Parser().read(arguments)
    if options.help:
        console.say(_USAGE)
        return 0
    if not options.overrides or "=" in options.overrides[0]:
        raise SweepError("check needs the name of a learner or a channel (see check --help)")
    name, *rest = options.overrides
    catalog = Catalog(options.config_dir)
    groups = [group for group in CODE_KEYS if name in catalog.files[group]]
    if not groups:
        known = [*sorted(catalog.files["algorithm"]), *sorted(catalog.files["channel"])]
        raise unknown(name, "learner or channel", name, known)
    [given] = overrides.jobs(rest, multirun=False, catalog=catalog)
    failures = sum(_check(catalog, group, name, given) for group in groups)
    console.say(f"{name} {'fails' if failures else 'passes'} the contract tests.")
    return 1 if failures else 0


def _check(catalog: Catalog, group: str, name: str, given: list[Override]) -> int:
    usual = []
    if not any(key.lstrip("+") == "experiment" for key, _ in given):
        usual = [Override("grid.n", [10, 100, 1000, 10_000])]
        if group == "algorithm":
            usual += [Override("grid.channel", ["bsc", "bec", "tsybakov"])]
            usual += [Override("grid.d", [1, 3])]
    composed = compose.compose(catalog, [*usual, *given, Override(f"grid.{group}", name)])
    failures = 0
    for planned in expand(Config.parse(composed, catalog)).curves:
        console.say(str(planned.recipe))
        for finding in checks.findings(planned.recipe):
            verdict = "ok" if finding.passed else "FAILED"
            console.say(f"  {verdict:<7}{finding.name}: {finding.detail}")
            failures += not finding.passed
    return failures
