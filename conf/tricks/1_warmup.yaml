# @package _global_
defaults:
  - 2_erasing

variant: 1_warmup
data: { erasing: 0.0 }
