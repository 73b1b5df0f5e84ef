from .callback import EvaluationCallback as EvaluationCallback
from .run import train as train
from .settings import Settings as Settings
