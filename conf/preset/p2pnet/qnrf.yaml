# @package _global_
model:
  network: { points_per_cell: 8 }
data:
  resize: { max_long_side: 1408 }
  crop_size: 256
trainer:
  max_steps: 200_000
