# Every method follows its published recipe, as its own file gives it, on the parts' default backbones:
# ResNet-50 and ViT-B/16.
set: {}
