# GSMEN, Figure 5a. Stage 0 is the input.
tables:
  Fusion:
    caption: Where GSMEN joins the contour to the image
    method: gsmen
    rows:
      Concatenate: {about: joins the two streams' features at the end}
      Add at stage:
        about: adds the contour stream to the image's after that stage, where 0 is the input
        fusion: Add
        sweep: {fusion.stage: [0, 1, 2, 3, 4, 5]}
