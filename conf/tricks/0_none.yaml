# @package _global_
defaults:
  - 1_warmup

variant: 0_none
optim: { warmup: 0.0 }
