# @package _global_
defaults:
  - 6_centre

loss: { centre_weight: 0.0 }
