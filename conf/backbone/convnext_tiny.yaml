name: convnext_tiny.fb_in1k
pretrained: true
