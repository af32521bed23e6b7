from .data import Data as Data
from .muon import Muon as Muon
from .optimisation import Optimisation as Optimisation
from .task import Task as Task
