defaults:
  - kind: crowd

name: nwpu
root: ${oc.env:CROWDKIT_DATA,data}/NWPU-Crowd
reader:
  _target_: crowdkit.datasets.read_nwpu
  root: ${..root}
