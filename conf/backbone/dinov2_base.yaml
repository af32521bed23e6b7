name: vit_base_patch14_dinov2.lvd142m
pretrained: true
