defaults:
  - kind: crowd

name: sha
root: ${oc.env:CROWDKIT_DATA,data}/ShanghaiTech
reader:
  _target_: crowdkit.datasets.read_shanghaitech
  root: ${..root}
  part: A
