defaults:
  - kind: crowd

name: sha
root: ${oc.env:CROWDKIT_DATA,data}/ShanghaiTech
reader:
  _target_: crowdkit.io.datasets.shanghaitech.read
  root: ${..root}
  part: A
