defaults:
  - kind: crowd

name: crowd_mixture
root: ${oc.env:CROWDKIT_DATA,data}/ShanghaiTech
reader:
  _target_: crowdkit.datasets.read_crowd_mixture
  root: ${..root}
  val_fraction: ${..val_fraction}
  empty: "" # a folder of photos that show nobody
  scenes: 60 # generated scenes of objects, which show nobody either
  artwork: "" # for those scenes, as in data=toy_objects
