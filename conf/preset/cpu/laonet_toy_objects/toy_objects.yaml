# @package _global_
data:
  reader: { train: 2600, val: 40 }
