# @package _global_
data:
  crop_size: 128
  min_overlap: null # on small crops, the 30% rule adds several percent of heads from outside
trainer:
  max_steps: 1000
