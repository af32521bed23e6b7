# @package _global_
# P2PNet on UCF-QNRF: longer side at most 1408, 8 points per cell, the 3,500 epochs of the Part A recipe.
# Run to the end: no.
# Departures: those of paper/p2pnet_sha. The 8 points form 2 rows of 4: the paper's arrangement is not known.
defaults:
  - /experiment/paper/p2pnet_sha
  - override /data: qnrf

recipe: paper/p2pnet_qnrf

trainer:
  max_steps: 525_000
