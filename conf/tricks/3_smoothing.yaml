# @package _global_
defaults:
  - 4_last_stride

model: { network: { last_stride: 2 } }
