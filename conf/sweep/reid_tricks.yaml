# @package _global_
# The strong baseline's tricks, added one by one.
defaults:
  - override /model: reid_baseline
  - override /data: market1501

sweep_name: reid_tricks

hydra:
  sweeper:
    params:
      tricks: 0_none,1_warmup,2_erasing,3_smoothing,4_last_stride,5_bnneck,6_centre
