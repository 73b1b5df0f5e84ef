from .harness import compare as compare
from .results import AgentResult as AgentResult
from .results import Comparison as Comparison
