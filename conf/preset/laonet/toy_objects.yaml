# @package _global_
data:
  batch_size: 8
trainer:
  max_steps: 20_000
