# @package _global_
trainer:
  max_steps: 20_000 # for each fold
