name: MFENet
citation: >-
  Discovering Multi-Frequency Embedding for Visible-Infrared Person Re-identification. IEEE Transactions on
  Circuits and Systems for Video Technology, 2025. doi:10.1109/TCSVT.2025.3612751.
tables:
  - name: Abstract
    cited_as: its paper's abstract
    metrics: [rank1, mAP]
    columns:
      - name: IR to VIS
        dataset: llcm
        protocol: unknown  # the authors' code draws galleries of its own
        beside: [llcm/ir-to-vis]
    rows:
      - method: MFENet
        venue: TCSVT 2025
        scores: [[61.06, 67.75]]
        reranking: false
        attribute_inputs: false
        note: >-
          The authors' code draws its own galleries, adds each image's mirror image, and keeps the epoch that is
          best on the test set.
        beside: [{suite: methods, row: MFENet, conditions: [mirrored]}]
