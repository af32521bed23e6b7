defaults:
  - kind: people

name: toy_people
reader:
  _target_: crowdkit.datasets.read_toy_people
  identities: 100
  images_each: 9
