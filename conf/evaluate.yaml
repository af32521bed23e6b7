defaults:
  - _self_
  - command
  - data: sha
  - strategy: auto
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

weights: null # a run's weights.safetensors
split: test # test or val
seed: 0
