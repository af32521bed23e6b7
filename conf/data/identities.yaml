defaults:
  - kind: people

name: identities
root: ${oc.env:CROWDKIT_DATA,data}/identities # a folder per person, or a CSV of image,identity[,camera]
reader:
  _target_: crowdkit.datasets.read_identities
  root: ${..root}
  camera_folders: false # true: the layout is PERSON/CAMERA/image.jpg
  split_column: true # false: ignore a CSV's split column, and hold people out by lot
