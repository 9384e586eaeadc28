# Progressive modality-shared transformer. Lu et al., AAAI 2023.
image_size: [256, 128]
resize: lanczos
backbone:
  {type: ViT, stride: 12, dropout: 0.03, drop_path: 0.1, norm_eps: 1e-5, resample: bilinear, normalisation: imagenet}
head: ClassToken
augmentations:
  flip: Flip
  grey: {type: Greyscale, stop: 6/24}
  jitter: JitterOrBlur
  erase: {type: Erase, fill: [0.485, 0.456, 0.406]}
losses:
  # A weight of 2 is the authors' sum over the two modalities' means.
  identity: {type: Identity, weight: 2}
  within: {type: Triplet, margin: 0.1, within_modality: true, weight: 2, stop: 6/24}
  triplet: {type: Triplet, margin: 0.1, start: 6/24}
  enhancement: {type: SharedEnhancement, weight: 0.5, start: 6/24}
  center: {type: DiscriminativeCenter, weight: 0.5, start: 6/24}
optimizer:
  type: AdamW
  lr: 3e-4
  backbone_lr_scale: 0.5
  weight_decay: 1e-4
  # The position table, the class token and the last norm.
  groups: [{match: [positions, class_token, "layer4.?.weight", "layer4.?.bias"], lr_scale: 1, optional: true}]
schedule: {type: cosine, warmup: 3/24, stairs: 24}
hooks: {floor: RateFloor}
train: {epochs: 24}

when:
  # For 100 steps of Adam; chosen on held-out training people. docs/baselines.md gives the reasons.
  small:
    resize: area
    hooks: null
    losses.within.weight: 0.1
    losses.triplet.weight: 0.05
    losses.enhancement.weight: 0.025
  paper/regdb:
    train.epochs: 36
    schedule.warmup: 3/36
    schedule.stairs: 36
    augmentations.grey.stop: 6/36
    losses.within.stop: 6/36
    losses.triplet.start: 6/36
    losses.enhancement.start: 6/36
    losses.center.start: 6/36
