"""Agents for the toolkit problem: the posterior, the paper's heuristics, indices and the solver."""

import lazy_loader

# The names in __init__.pyi load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
