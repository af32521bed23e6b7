from . import zoo as zoo
from .backbone import Backbone as Backbone
from .backbone import FeatureSource as FeatureSource
from .network import Network as Network
from .predictor import Predictor as Predictor
