defaults:
  - kind: crowd
name: my_folder
root: photos
reader:
  _target_: tiny_counter.training.read_folder
  root: ${..root}
