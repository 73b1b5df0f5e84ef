from .bracket import Bracket as Bracket
from .bracket import known_bracket as known_bracket
from .optimal import Optimal as Optimal
from .pomdp import write_pomdp as write_pomdp
from .solution import solve as solve
