# @package _global_
defaults:
  - 5_bnneck

variant: 4_last_stride
model: { network: { neck: false } }
