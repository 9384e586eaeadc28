# Every method follows its published recipe, on the default backbones: ResNet-50 and ViT-B/16.
set: {}
