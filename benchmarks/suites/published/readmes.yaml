# The baselines' own figures, in percent. Their scoring code is the community protocol.
name: READMEs
citation: >-
  The authors' repositories on GitHub: mangye16/Cross-Modal-Re-ID-baseline (AGW, CAJ) and
  hijune6/Hetero-center-triplet-loss-for-VT-Re-ID (Hc-Tri).
tables:
  - name: SYSU-MM01
    metrics: [rank1, mAP]
    columns:
      - name: All-Search
        dataset: sysu
        protocol: sysu/community/all/single
        beside: [sysu/community/all/single]
    rows:
      - method: AGW
        scores: [[47.50, 47.65]]
        reranking: false
        attribute_inputs: false
        note: &best The authors' code keeps the epoch that is best on the test set.
      - method: CAJ
        scores: [[69.88, 66.89]]
        reranking: false
        attribute_inputs: false
        note: *best
        beside: [{suite: methods, row: CAJ, conditions: [plain]}]
      - method: Hc-Tri
        scores: [[61.68, 57.51]]
        reranking: false  # an option of its code, off by default
        attribute_inputs: false
        note: *best
        beside: [{suite: methods, row: Hc-Tri, conditions: [plain]}]
