from .batch_norm import BatchNormSync as BatchNormSync
from .data import Data as Data
from .evaluating import Evaluation as Evaluation
from .evaluating import Score as Score
from .muon import Muon as Muon
from .optimisation import Optimisation as Optimisation
from .task import Task as Task
