# The field's baselines, both papers' methods and our own recipe.
tables:
  Methods:
    rows:
      AGW: {method: agw}
      CAJ: {method: caj}
      Hc-Tri: {method: hc-tri}
      PMT: {method: pmt}
      DAEMCL: {method: daemcl}
      GSMEN: {method: gsmen}
      Combined: {method: combined}
