# GSMEN, Figure 5b.
tables:
  Contour channels:
    caption: GSMEN with contour features of different widths
    method: gsmen
    baseline: Width 512
    rows:
      Width: {sweep: {fusion.width: [128, 256, 512, 1024, 2048]}}
