defaults:
  - _self_
  - command
  - data: sha
  - strategy: auto
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

weights: null # a run's weights.safetensors
split: test # test or val
resize_from: weights # weights or data; typing any data.resize setting makes it data
descriptor: null # re-identification: another than the weights' own, such as f_t
distance: null # the same: cosine or euclidean
seed: 0
