# @package _global_
defaults:
  - 5_bnneck

model: { network: { neck: false } }
