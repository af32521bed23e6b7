# @package _global_
defaults:
  - 3_smoothing

loss: { smoothing: 0.0 }
