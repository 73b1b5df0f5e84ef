"""The toolkit problem and its Gymnasium environments. Importing this package registers their ids."""

import lazy_loader

from toolkit_gym import registration

registration.register_environments()

# The names in __init__.pyi load on first use, so that registering does not import Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
