# @package _global_
defaults:
  - 2_erasing

data: { erasing: 0.0 }
