# @package _global_
data:
  reader: { scenes: 20 }
