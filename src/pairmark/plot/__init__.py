"""One function per figure. Each takes a result and an optional Axes, and returns the Figure."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
