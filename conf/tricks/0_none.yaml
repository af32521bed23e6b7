# @package _global_
defaults:
  - 1_warmup

optim: { warmup: 0.0 }
