# @package _global_
data:
  crop_size: 256
  min_overlap: null # on small crops, the 30% rule adds several percent of heads from outside
trainer:
  max_steps: 10_000 # for each fold
