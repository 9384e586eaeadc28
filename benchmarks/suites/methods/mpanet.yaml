# Modality and pattern alignment network. Wu et al., CVPR 2021.
image_size: [384, 128]
resize: bilinear
backbone: {type: ResNet, specific_stages: 0}
blocks:
  gate3: {type: InstanceNormGate, after: layer3}
  gate4: {type: InstanceNormGate, after: layer4}
head: MaskedParts
sampler: DealtSampler
batch: {people: 16, images: 4}
augmentations:
  flip: Flip
  crop: {type: PadCrop, fill: 0.498}
  erase: {type: Erase, style: torchvision, area: [0.02, 0.33], aspect: [0.3, 3.3]}
losses:
  identity: {type: Identity, init: torch}
  # The authors' 2.5 is on the batch's mean, and ours on the sum of the two modalities' means.
  specific: {type: ModalityConsistency, rate: 0.2, slow_from: 100, consistency: 1.25, init: torch}
  cluster: CenterCluster
  separation: {type: MaskSeparation, weight: 0.5}
optimizer: {type: Adam, lr: 3.5e-4, weight_decay: 5e-4}
schedule: {type: step, milestones: [80/140, 120/140]}
train: {epochs: 140}

when:
  # For 100 steps of Adam; chosen on held-out training people. docs/baselines.md gives the reasons.
  small:
    resize: area
    batch.people: 8
    losses.cluster.weight: 0.02
    losses.cluster.start: 0.5
    losses.separation.weight: 0.05
    losses.separation.start: 0.5
    losses.specific.weight: 0.3
    optimizer.backbone_lr_scale: 3
    optimizer.groups: [{match: losses, lr_scale: 0.1}]
  paper/regdb:
    image_size: [256, 128]
    batch: {people: 12, images: 5}
    schedule.milestones: [110/140]
