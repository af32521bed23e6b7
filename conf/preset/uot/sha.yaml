# @package _global_
data:
  crop_size: 256 # many of its images are smaller than 512 px
  min_overlap: null # on small crops, the 30% rule adds several percent of heads from outside
