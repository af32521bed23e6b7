name: hrnet_w32.ms_in1k
pretrained: true
