# @package _global_
# P2PNet on ShanghaiTech B, for the 3,500 epochs of the Part A recipe.
# Run to the end: no.
# Departures: those of paper/p2pnet_sha.
defaults:
  - /experiment/paper/p2pnet_sha
  - override /data: shb

recipe: paper/p2pnet_shb

trainer:
  max_steps: 175_000
