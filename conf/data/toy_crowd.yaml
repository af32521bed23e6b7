defaults:
  - kind: crowd

name: toy_crowd
reader:
  _target_: crowdkit.datasets.read_toy_crowd
  train: 120
  test: 30
  width: 256
  height: 192
  most_people: 150
