defaults:
  - kind: objects

name: toy_objects
reader:
  _target_: crowdkit.datasets.read_toy_objects
  train: 1000 # scenes
  val: 50
  test: 100
  side: 336
  classes: 1200
  artwork: "" # a folder of pictures with transparent backgrounds; each becomes one more class
