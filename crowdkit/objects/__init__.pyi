from .counter import ExemplarCounter as ExemplarCounter
from .data import ObjectsData as ObjectsData
from .laonet import LaoNet as LaoNet
from .network import Example as Example
from .network import ExemplarNetwork as ExemplarNetwork
from .similarity import SimilarityNet as SimilarityNet
from .task import ObjectsTask as ObjectsTask
