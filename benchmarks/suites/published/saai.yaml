name: SAAI
citation: The authors' reply at github.com/xiaoye-hhh/SAAI/issues/7, on a row of their paper's ablation.
tables:
  - name: Without affinity inference
    cited_as: its authors' repository
    metrics: [rank1, mAP]
    columns:
      - name: All-Search
        dataset: sysu
        protocol: sysu/official/all/single
        beside: [sysu/official/all/single]
    rows:
      - method: SAAI
        venue: ICCV 2023
        scores: [[75.03, 71.69]]
        reranking: false
        attribute_inputs: false
        note: The authors' code keeps the epoch that is best on the test set. Their headline score is re-ranked.
        beside: [{suite: methods, row: SAAI, conditions: [plain]}]
