# GSMEN, Table 4, and the dataset's own masks.
tables:
  Contours:
    caption: GSMEN with different contour detectors
    method: gsmen
    rows:
      Canny: {contour: Canny, about: the image's edges}
      Masks: {contour: Masks, about: the dataset's own masks of the person}
      SCHP: {contour: SCHP, about: masks from a human parsing network}
