# Semantic alignment and affinity inference. Fang et al., ICCV 2023.
image_size: [288, 144]
resize: bilinear
backbone: {type: ResNet, specific_stages: 0}
blocks:
  gate3: {type: InstanceNormGate, after: layer3}
  gate4: {type: InstanceNormGate, after: layer4}
head: PrototypeParts
neck: ModalityBNNeck
sampler: DealtSampler
batch: {people: 10, images: 4}
augmentations:
  flip: Flip
  crop: {type: PadCrop, fill: mirror}
  channel: {type: RandomChannel, modality: both, probability: 3/11}
  erase: {type: Erase, style: torchvision, area: [0.02, 0.33], aspect: [0.3, 3.3], fill: noise}
losses:
  identity: {type: Identity, init: torch}
  specific:
    {type: ModalityConsistency, rate: 0.02, slow_from: 100, consistency: 0.5, soft_labels: true, init: torch}
  cluster: {type: CenterCluster, radius: 0.01}
  diversity: {type: MaskDiversity, weight: 0.25}
optimizer: {type: Adam, lr: 3.5e-4, weight_decay: 5e-4}
schedule: {type: step, warmup: 10/160, milestones: [80/160, 120/160], stairs: 160}
train: {epochs: 160}
rerankers: {affinity: AffinityInference}

when:
  # For 100 steps of Adam; chosen on held-out training people. docs/baselines.md gives the reasons.
  small:
    resize: area
    batch.people: 8
    losses.cluster.weight: 0.02
    losses.cluster.start: 0.5
    losses.diversity.weight: 0.025
    losses.diversity.start: 0.5
    losses.specific.start: 0.5
    losses.specific.rate: 0.2
    optimizer.backbone_lr_scale: 3
    optimizer.groups: [{match: head, lr_scale: 0.1, optional: true}, {match: losses, lr_scale: 0.3}]
  paper/regdb: {blocks: null, batch.people: 4}
