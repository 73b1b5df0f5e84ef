"""The certified optimum: a proven upper bound, a policy that nearly meets it, and the bracket between."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
