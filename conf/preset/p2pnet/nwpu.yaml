# @package _global_
data:
  resize: { max_long_side: 1920 }
  crop_size: 256
trainer:
  max_steps: 300_000
