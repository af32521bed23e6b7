# @package _global_
data:
  crop_size: 128
trainer:
  max_steps: 1000
