# Table 2 of each paper.
tables:
  DAEMCL:
    caption: What each of DAEMCL's modules adds to its baseline
    method: daemcl
    rows:
      Base:
        about: a ViT that reads no attributes
        embedders: null
        losses.attribute: null
        losses.specific: ModalityIdentity
      Base+AIE:
        about: adds the attributes to every patch token
        embedders.aee: null
        losses.specific: ModalityIdentity
      Base+AIE+AEE:
        about: also weights the feature's channels by the attributes
        losses.specific: ModalityIdentity
      Base+AIE+AEE+MCL: {about: "also has the modality consistency loss, and is the whole method"}
      Attributes only: {method: attributes-only, about: a control that ranks by the true attributes and sees no image}
  GSMEN:
    caption: What each of GSMEN's modules adds to its baseline
    method: gsmen
    rows:
      B: {fusion: null, sampler: RandomSampler, about: a ResNet on random batches}
      B+CEM: {sampler: RandomSampler, about: adds a stream that reads the person's contour}
      B+CGS: {fusion: null, about: batches of people who look alike}
      B+CGS+CEM: {about: "has both, and is the whole method"}
