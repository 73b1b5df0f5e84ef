from .finite import finite_index as finite_index
from .record import Index as Index
from .record import ToleranceError as ToleranceError
