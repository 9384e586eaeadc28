name: DNS
citation: The outputs in test.ipynb of the authors' repository on GitHub, Joey623/DNS.
tables:
  - name: Released checkpoints
    cited_as: its authors' repository
    metrics: [rank1, rank5, rank10, rank20, mAP, mINP]
    columns:
      - name: All-Search
        dataset: sysu
        protocol: sysu/community/all/single
        beside: [sysu/community/all/single]
      - name: Indoor-Search
        dataset: sysu
        protocol: sysu/community/indoor/single
        beside: [sysu/community/indoor/single]
      - name: IR to VIS
        dataset: regdb
        protocol: regdb/ir-to-vis
        beside: [regdb/ir-to-vis]
      - name: VIS to IR
        dataset: regdb
        protocol: regdb/vis-to-ir
        beside: [regdb/vis-to-ir]
      - name: IR to VIS
        dataset: llcm
        protocol: llcm/ir-to-vis
        beside: [llcm/ir-to-vis]
      - name: VIS to IR
        dataset: llcm
        protocol: llcm/vis-to-ir
        beside: [llcm/vis-to-ir]
    rows:
      - method: DNS
        venue: ECCV 2024
        scores:
          - [77.27, 94.44, 97.95, 99.50, 74.35, 62.43]
          - [84.21, 97.39, 99.06, 99.78, 86.83, 83.88]
          - [93.49, 96.66, 97.91, 98.95, 88.10, 75.91]
          - [93.01, 97.15, 98.67, 99.38, 88.56, 78.42]
          - [57.45, 78.48, 85.97, 92.11, 64.11, 61.01]
          - [66.02, 86.61, 91.93, 95.58, 68.60, 62.18]
        reranking: false
        attribute_inputs: false
        note: The authors' code adds each image's mirror image, and keeps the epoch that is best on the test set.
        beside: [{suite: methods, row: DNS, conditions: [mirrored]}]
