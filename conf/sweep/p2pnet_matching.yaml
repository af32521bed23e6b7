# @package _global_
# One-to-one matching against the two nearest-neighbour rules.
defaults:
  - override /model: p2pnet
  - override /data: sha

sweep_name: p2pnet_matching

hydra:
  sweeper:
    params:
      loss.matching: one_to_one,nearest_proposal,nearest_head
