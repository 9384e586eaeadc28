# Checks an installation or a plugin in seconds. It downloads nothing, so its scores are near chance.
tables:
  Smoke test from random weights:
    set: {backbone.weights: random, image_size: [64, 32], train.steps: 8, batch: {people: 4, images: 2}}
    rows:
      DAEMCL: {method: daemcl, backbone.depth: 4}
      GSMEN: {method: gsmen, contour: Canny}
