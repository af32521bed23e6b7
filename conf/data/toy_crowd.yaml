defaults:
  - kind: crowd

name: toy_crowd
reader:
  _target_: crowdkit.data.toy_crowd.read
  train: 120
  test: 30
  width: 256
  height: 192
  most_people: 150
