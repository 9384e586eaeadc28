# Dual-stage attribute embedding and modality consistency learning. Electronics 12(24):4892.
image_size: [384, 144]
backbone: ViT
head: ClassToken
attribute_source: PredictedAttributes
embedders:
  aie: AIEM
  aee: AEEM
augmentations:
  flip: Flip
  jitter: Jitter
  blur: Blur
  erase: Erase
losses:
  identity: Identity
  specific: ModalityConsistency
  triplet: {type: HeteroCenterTriplet, margin: 0.1}
  attribute: {type: Attribute, weight: 0.2}
optimizer: {type: Adam, lr: 3e-4, weight_decay: 1e-4}
schedule: {type: cosine, warmup: 3/24, floor: 0.01}
train: {epochs: 24}

when:
  paper/regdb: {train.epochs: 36, schedule.warmup: 3/36}
