# @package _global_
# P2PNet on NWPU-Crowd: longer side at most 1920, the 3,500 epochs of the Part A recipe.
# Run to the end: no.
# Departures: those of paper/p2pnet_sha.
defaults:
  - /experiment/paper/p2pnet_sha
  - override /data: nwpu

recipe: paper/p2pnet_nwpu

trainer:
  max_steps: 1_358_000
