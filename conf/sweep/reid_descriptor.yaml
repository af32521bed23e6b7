# @package _global_
# The feature before or after BNNeck, with either distance.
defaults:
  - override /model: reid_baseline
  - override /data: market1501

sweep_name: reid_descriptor

hydra:
  sweeper:
    params:
      model.network.descriptor: f_t,f_i
      model.distance: euclidean,cosine
