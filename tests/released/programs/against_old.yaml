tables:
  Against the old checkpoint:
    method: agw
    rows:
      Old: {train.start_from: runs/old-agw, train.steps: 0}
      Fine-tuned: {train.start_from: runs/old-agw}
      From ImageNet:
