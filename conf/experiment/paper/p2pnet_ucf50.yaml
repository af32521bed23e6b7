# @package _global_
# P2PNet on UCF_CC_50, five-fold, for the 3,500 epochs of the Part A recipe.
# Run to the end: no.
# Departures: those of paper/p2pnet_sha. The folds are ours: the paper's are not published.
defaults:
  - /experiment/paper/p2pnet_sha
  - override /data: ucf50

recipe: paper/p2pnet_ucf50

trainer:
  max_steps: 17_500
