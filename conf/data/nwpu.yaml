defaults:
  - kind: crowd

name: nwpu
root: ${oc.env:CROWDKIT_DATA,data}/NWPU-Crowd
reader:
  _target_: crowdkit.io.datasets.nwpu.read
  root: ${..root}
