# @package _global_
defaults:
  - 6_centre

variant: 5_bnneck
loss: { centre_weight: 0.0 }
