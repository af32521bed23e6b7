# @package _global_
defaults:
  - /preset/pcb/identities@_global_
