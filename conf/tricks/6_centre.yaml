# @package _global_
# Each option takes one more trick from the next.
loss: { centre_weight: 5e-4 }
