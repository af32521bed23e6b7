# @package _global_
data:
  resize: { min_short_side: 512, max_short_side: 2048 }
trainer:
  max_steps: 100_000
