from .policy import Policy as Policy
from .policy import PolicyAgent as PolicyAgent
from .sb3_agent import SB3Agent as SB3Agent
from .vec_env import SB3VecEnv as SB3VecEnv
from .wrappers import BeliefObservations as BeliefObservations
from .wrappers import CountObservations as CountObservations
from .wrappers import VectorBeliefObservations as VectorBeliefObservations
from .wrappers import VectorCountObservations as VectorCountObservations
