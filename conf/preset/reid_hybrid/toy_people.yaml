# @package _global_
data:
  height: 96
  width: 32
  shift: 3
  batch_size: 32
trainer:
  max_steps: 300
