# Table 2 of each paper.
tables:
  DAEMCL:
    method: daemcl
    rows:
      Base: {embedders: null, losses.attribute: null, losses.specific: ModalityIdentity}
      Base+AIE: {embedders.aee: null, losses.specific: ModalityIdentity}
      Base+AIE+AEE: {losses.specific: ModalityIdentity}
      Base+AIE+AEE+MCL: {}
      Attributes only: {method: attributes-only}
  GSMEN:
    method: gsmen
    rows:
      B: {fusion: null, sampler: RandomSampler}
      B+CEM: {sampler: RandomSampler}
      B+CGS: {fusion: null}
      B+CGS+CEM: {}
