# @package _global_
data:
  crop_size: 256 # its heads are larger and sparser than those of Part A
