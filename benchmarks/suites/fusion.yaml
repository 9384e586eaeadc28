# GSMEN, Figure 5a. Stage 0 is the input.
tables:
  Fusion:
    method: gsmen
    rows:
      Concatenate: {}
      Add at stage: {fusion: Add, sweep: {fusion.stage: [0, 1, 2, 3, 4, 5]}}
