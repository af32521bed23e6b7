defaults:
  - kind: objects

name: coco
root: ${oc.env:CROWDKIT_DATA,data}/coco
fold: 0 # 0 to 3: which 20 classes are kept for testing
reader:
  _target_: crowdkit.datasets.read_coco
  root: ${..root}
  fold: ${..fold}
  min_count: 1 # leave out pairs of image and class with fewer objects
