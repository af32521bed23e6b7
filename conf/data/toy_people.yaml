defaults:
  - kind: people

name: toy_people
reader:
  _target_: crowdkit.data.toy_people.read
  identities: 100
  images_each: 9
