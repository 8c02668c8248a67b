"""The mathematics: live searches, the capacity of a finite class, and what plug-ins are made of.

The public names are listed in __init__.pyi. Each loads on first use, so importing costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
