# @package _global_
data:
  batch_size: 32
  photometry: { colour: 0.3 }
trainer:
  max_steps: 3000
