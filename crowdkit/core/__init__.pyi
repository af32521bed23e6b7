from . import zoo as zoo
from .backbone import FeatureSource as FeatureSource
from .backbone_factory import build_backbone as build_backbone
from .network import Network as Network
from .predictor import Predictor as Predictor
