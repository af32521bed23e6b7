defaults:
  - kind: crowd

name: shb
root: ${oc.env:CROWDKIT_DATA,data}/ShanghaiTech
reader:
  _target_: crowdkit.datasets.read_shanghaitech
  root: ${..root}
  part: B
