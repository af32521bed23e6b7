# @package _global_
# The pyramid level that the heads read.
defaults:
  - override /model: p2pnet
  - override /data: sha

sweep_name: p2pnet_stride

hydra:
  sweeper:
    params:
      model.network.stride: 4,8,16
