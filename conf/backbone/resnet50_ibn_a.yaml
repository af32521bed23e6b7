name: resnet50_ibn_a.tv_in1k # starts from the plain ResNet-50's weights
pretrained: true
