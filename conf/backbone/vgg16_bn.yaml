name: vgg16_bn.tv_in1k
pretrained: true
