# How much of DAEMCL's gain is the label itself?
tables:
  Attributes:
    caption: DAEMCL with different sources of attributes
    method: daemcl
    rows:
      None: {embedders: null, losses.attribute: null, about: reads no attributes}
      Predicted: {about: predicts the attributes from the image}
      True labels:
        about: is given each person's true attributes, as in the paper read literally
        attribute_source: TrueAttributes
        embedders.aie: AIEM
      Attributes only: {method: attributes-only, about: a control that ranks by the true attributes and sees no image}
