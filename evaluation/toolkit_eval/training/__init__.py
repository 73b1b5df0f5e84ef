"""Training with stable-baselines3, which the `rl` extra installs."""

import lazy_loader

# The names in __init__.pyi load on first use, so that only those that need torch import it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
