"""Plain torch modules over a timm backbone."""

from crowdkit.lazy import lazy_exports

__getattr__ = lazy_exports(__name__, {"zoo": "zoo"})  # it imports timm, which takes seconds
