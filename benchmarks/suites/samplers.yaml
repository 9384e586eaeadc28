# GSMEN, Table 3.
tables:
  Samplers:
    caption: GSMEN with different ways to draw a batch
    method: gsmen
    rows:
      Random: {sampler: RandomSampler}
      Uniform: {sampler: UniformSampler}
      Graph: {about: each batch has one person and those who look most alike}
