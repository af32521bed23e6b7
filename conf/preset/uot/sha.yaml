# @package _global_
data:
  crop_size: 256 # many of its images are smaller than 512 px
