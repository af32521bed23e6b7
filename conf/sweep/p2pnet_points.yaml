# @package _global_
# Layout and number of the reference points.
defaults:
  - override /model: p2pnet
  - override /data: sha

sweep_name: p2pnet_points

hydra:
  sweeper:
    params:
      model.network.layout: grid,centre
      model.network.points_per_cell: 2,4,8
