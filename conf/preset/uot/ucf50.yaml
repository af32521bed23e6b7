# @package _global_
data:
  crop_size: 256
trainer:
  max_steps: 10_000 # for each fold
