# Our own recipe. It reads no attributes and no masks.
# It was chosen at the small scale, on people held out of the training sets. The paper scale is untuned.
image_size: [288, 144]
backbone: {type: ResNet, specific_stages: 0, groups: 3}
head: {type: Stripes, stripes: 8, power: 2}
augmentations:
  affine: Affine
  flip: Flip
  mix: ChannelMix
  jitter: {type: Jitter, modality: both, probability: 0.8}
  gamma: Gamma
losses:
  identity: {type: Identity, smoothing: 0.1}
  contrast: {type: CrossModalityContrast, weight: 4}
optimizer: {type: AdamW, lr: 3e-3, backbone_lr_scale: 0.1, weight_decay: 1e-2}
schedule: {type: cosine, warmup: 0.1}
train: {epochs: 60}
test: {flip: true}
