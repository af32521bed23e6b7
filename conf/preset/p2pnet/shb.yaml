# @package _global_
data:
  batch_size: 8
  crop_size: 256 # its heads are larger and sparser than those of Part A
