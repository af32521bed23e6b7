defaults:
  - _self_
  - command
  - data: sha
  - strategy: auto
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

weights: null # a run's weights.safetensors
split: test # test or val
from_data: [] # settings of data, such as resize, that replace the weights' own; typing one adds it
descriptor: null # re-identification: another than the weights' own, such as f_t
distance: null # the same: cosine or euclidean
seed: 0
