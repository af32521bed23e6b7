# @package _global_
defaults:
  - 3_smoothing

variant: 2_erasing
loss: { smoothing: 0.0 }
