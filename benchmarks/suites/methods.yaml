tables:
  Methods:
    caption: The field's baselines, both papers' methods and our own recipe
    rows:
      AGW: {method: agw}
      CAJ: {method: caj}
      Hc-Tri: {method: hc-tri}
      MMN: {method: mmn}
      MPANet: {method: mpanet}
      PMT: {method: pmt}
      DEEN: {method: deen}
      SAAI: {method: saai}
      DNS: {method: dns}
      MFENet: {method: mfenet}
      DAEMCL: {method: daemcl}
      GSMEN: {method: gsmen}
      Combined: {method: combined, about: "our own recipe, from the others' parts"}
