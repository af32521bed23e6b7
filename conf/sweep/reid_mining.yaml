# @package _global_
# Triplet mining, with a hard and a soft margin.
defaults:
  - override /model: reid_baseline
  - override /data: market1501

sweep_name: reid_mining

hydra:
  sweeper:
    params:
      loss.mining: batch_hard,random
      loss.margin: 0.3,null
