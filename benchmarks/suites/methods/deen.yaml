# Diverse embedding expansion network. Zhang and Wang, CVPR 2023.
image_size: [384, 144]
resize: lanczos
backbone: ResNet
blocks:
  mix1: {type: StageAggregation, after: layer1, lr_scale: 0.1}
  mix2: {type: StageAggregation, after: layer2, lr_scale: 0.1}
  mix3: {type: StageAggregation, after: layer3, lr_scale: 0.1}
  expand: {type: EmbeddingExpansion, after: layer3, lr_scale: 0.1}
neck: {type: BNNeck, deviation: 0.01}
sampler: {type: RandomSampler, replacement: true}
batch: {people: 6, images: 4}
augmentations:
  grey: {type: Greyscale, modality: both, probability: 0.5}
  crop: PadCrop
  flip: Flip
  erase: {type: Erase, fill: [0.485, 0.456, 0.406]}
losses:
  identity: Identity
  triplet: Triplet
  mining: {type: CenterMining, weight: 0.8}
  orthogonality: {type: ViewOrthogonality, weight: 0.01}
optimizer: {type: SGD, lr: 0.1, backbone_lr_scale: 0.1, weight_decay: 5e-4}
schedule: {type: step, warmup: 10/151, milestones: [20/151, 80/151], stairs: 151}
train: {epochs: 151}
test: {flip: true, flip_mode: unit-dot, rank_by: {pooled: 1, normed: 1}}

when:
  # For 100 steps of Adam; chosen on held-out training people. docs/baselines.md gives the reasons.
  small:
    resize: area
    blocks.mix1.lr_scale: 1
    blocks.mix2.lr_scale: 1
    blocks.mix3.lr_scale: 1
    blocks.expand.lr_scale: 1
    losses.triplet.weight: 0.1
    losses.triplet.start: 0.5
    losses.mining.weight: 0.08
    losses.mining.start: 0.5
    losses.orthogonality.weight: 0.001
  paper/sysu: {augmentations.erase.area: [0.2, 0.8]}
  paper/regdb: {backbone.groups: 3, blocks.mix3: null, blocks.expand.after: layer2}
