# Domain shifting. Jiang et al., ECCV 2024.
image_size: [288, 144]
resize: lanczos
backbone: {type: ResNet, specific_stages: 3}
blocks:
  gate3: {type: CoordinateGate, after: layer3, lr_scale: 0.1}
  gate4: {type: CoordinateGate, after: layer4, lr_scale: 0.1}
head: GeM
neck: {type: BNNeck, shift: true, deviation: 0.01}
sampler: {type: RandomSampler, replacement: true}
batch: {people: 6, images: 4}
augmentations:
  crop: PadCrop
  flip: Flip
  hue: HueShift
  cover:
    type: Erase
    style: torchvision
    area: [0.02, 0.33]
    aspect: [0.3, 3.3]
    fill: [0.4914, 0.4822, 0.4465]
    normalised: false
  erase: {type: Erase, fill: [0.4914, 0.4822, 0.4465]}
  channel: {type: RandomChannel, probability: 2/3, grey: 1/4, normalised: true}
losses:
  identity: Identity
  circle: PairwiseCircle
  shifting: DomainShifting
optimizer:
  type: SGD
  lr: 0.2
  backbone_lr_scale: 0.1
  weight_decay: 5e-4
  groups:
    - {match: backbone.layer3, lr_scale: 0.2}
    - {match: backbone.layer4, lr_scale: 0.25, optional: true}
    - {match: shifting.mlp, lr_scale: 0.1, optional: true}
schedule: triangle
train: {epochs: 100}
test: {flip: true, flip_mode: unit-dot}

when:
  # For 100 steps of Adam; chosen on held-out training people. docs/baselines.md gives the reasons.
  small:
    resize: area
    blocks.gate3.lr_scale: 1
    blocks.gate4.lr_scale: 1
    optimizer.backbone_lr_scale: 3
    losses.shifting.start: 0.5
    augmentations.cover.start: 0.5
    augmentations.erase.start: 0.5
  paper/regdb:
    optimizer.lr: 0.1
    augmentations.hue: null
    augmentations.erase: null
    augmentations.channel.grey: 0
  paper/llcm: {augmentations.cover: null, augmentations.channel.grey: 0}
