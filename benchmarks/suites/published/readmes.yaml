# The baselines' own figures, in percent. Their scoring code is the community protocol.
name: READMEs
citation: >-
  The authors' repositories on GitHub: mangye16/Cross-Modal-Re-ID-baseline (AGW, CAJ),
  hijune6/Hetero-center-triplet-loss-for-VT-Re-ID (Hc-Tri), ZYK100/MMN (MMN) and ZYK100/LLCM (LLCM).
tables:
  - name: SYSU-MM01
    cited_as: its authors' repository
    metrics: [rank1, mAP]
    columns:
      - name: All-Search
        dataset: sysu
        protocol: sysu/community/all/single
        beside: [sysu/community/all/single]
    rows:
      - method: AGW
        venue: TPAMI 2021
        scores: [[47.50, 47.65]]
        reranking: false
        attribute_inputs: false
        note: &best The authors' code keeps the epoch that is best on the test set.
      - method: CAJ
        venue: ICCV 2021
        scores: [[69.88, 66.89]]
        reranking: false
        attribute_inputs: false
        note: The authors' code adds each image's mirror image, and keeps the epoch that is best on the test set.
        beside: [{suite: methods, row: CAJ, conditions: [mirrored]}]
      - method: Hc-Tri
        venue: TMM 2020
        scores: [[61.68, 57.51]]
        reranking: false  # an option of its code, off by default
        attribute_inputs: false
        note: *best
        beside: [{suite: methods, row: Hc-Tri, conditions: [plain]}]
      - method: MMN
        venue: ACM MM 2021
        scores: [[70.6, 66.9]]
        reranking: false
        attribute_inputs: false
        note: >-
          The authors' code prints seven scores from an image and its middle image, without saying which is this,
          and keeps the epoch that is best on the test set.
  - name: LLCM
    cited_as: LLCM's repository
    metrics: [rank1, rank10, rank20, mAP]
    columns:
      - {name: IR to VIS, dataset: llcm, protocol: llcm/ir-to-vis, beside: [llcm/ir-to-vis]}
      # DEEN's test script, which the README goes with, scores this protocol under that name.
      - {name: VIS to IR, dataset: llcm, protocol: llcm/sampled-ir-to-all-vis, beside: [llcm/sampled-ir-to-all-vis]}
    rows:
      - method: AGW
        venue: TPAMI 2021
        scores: [[49.13, 79.06, 85.89, 55.80], [63.72, 88.66, 92.83, 47.21]]
        attribute_inputs: false
        note: Run by LLCM's authors, who add random erasing. Their second column appears to have infrared queries.
        beside: [{suite: methods, row: AGW, conditions: [plain]}]
      - method: CAJ
        venue: ICCV 2021
        scores: [[49.86, 78.91, 85.83, 56.40], [63.73, 87.95, 92.41, 47.71]]
        attribute_inputs: false
        note: &rerun Run by LLCM's authors. Their second column appears to have infrared queries.
        beside: [{suite: methods, row: CAJ, conditions: [plain, mirrored]}]
      - method: MMN
        venue: ACM MM 2021
        scores: [[50.14, 79.81, 87.27, 56.66], [63.97, 88.66, 93.05, 48.47]]
        attribute_inputs: false
        note: *rerun
        beside: [{suite: methods, row: MMN, conditions: [plain]}]
      - method: DEEN
        venue: CVPR 2023
        scores: [[55.52, 83.88, 89.98, 62.07], [69.21, 90.95, 95.07, 55.52]]
        reranking: false
        attribute_inputs: false
        note: >-
          Revised since the paper. The authors' code adds each image's mirror image, and keeps the epoch that is
          best on the test set. Its second column has infrared queries.
        beside: [{suite: methods, row: DEEN, conditions: [mirrored]}]
