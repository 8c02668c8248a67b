"""Run by every Python on the test hosts: tell Ray its address, so that it does not probe for one.

Even with --node-ip-address, Ray asks the kernel for its route to a public DNS server. Ray 2.52 and
2.61 both do so through the function below. If a later one does not, the fence says so.
"""

import socket
import sys
from importlib.machinery import PathFinder, SourceFileLoader


class KnownAddress(SourceFileLoader):
    @classmethod
    def find_spec(cls, name, path, target=None):
        spec = name == "ray._common.network_utils" and PathFinder.find_spec(name, path)
        if not spec:
            return None
        spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        super().exec_module(module)
        own = socket.gethostbyname(socket.gethostname())
        module.node_ip_address_from_perspective = lambda address=None: own


sys.meta_path.insert(0, KnownAddress)
