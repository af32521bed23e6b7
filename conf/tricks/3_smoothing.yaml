# @package _global_
defaults:
  - 4_last_stride

variant: 3_smoothing
model: { network: { last_stride: 2 } }
