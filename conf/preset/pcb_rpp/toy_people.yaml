# @package _global_
defaults:
  - /preset/pcb/toy_people@_global_
