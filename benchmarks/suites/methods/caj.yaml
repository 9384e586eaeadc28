# Channel augmented joint learning. Ye et al., ICCV 2021.
image_size: [288, 144]
backbone: NonLocalResNet
head: GeM
augmentations:
  view: ChannelView
  crop: PadCrop
  flip: Flip
  erase: Erase
  channel: {type: RandomChannel, modality: infrared, probability: 0.75}
  grey: {type: Greyscale, modality: infrared, probability: 0.5}
losses:
  identity: Identity
  triplet: {type: WeightedTriplet, squared: true}
optimizer: {type: SGD, lr: 0.1, backbone_lr_scale: 0.1, weight_decay: 5e-4}
schedule: {type: step, warmup: 10/100, milestones: [20/100, 50/100]}
train: {epochs: 100}

when:
  # The first triplet gradients are so large that Adam would hold the rate down for all of a short run.
  small: {train.clip: 1}
