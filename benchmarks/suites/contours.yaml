# GSMEN, Table 4, and the dataset's own masks.
tables:
  Contours:
    method: gsmen
    rows:
      Canny: {contour: Canny}
      Masks: {contour: Masks}
      SCHP: {contour: SCHP}
