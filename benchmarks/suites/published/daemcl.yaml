# Scores are in percent, one list for each column; null is a figure that the source leaves out.
# `reranking` and `attribute_inputs` are unknown unless a row states them.
name: DAEMCL
venue: Electronics 2023
citation: >-
  Dual-Stage Attribute Embedding and Modality Consistency Learning-Based Visible-Infrared Person
  Re-Identification. Electronics 12(24):4892.
tables:
  - name: Table 1
    metrics: [rank1, mAP]
    columns:
      - &all
        name: All-Search
        dataset: sysu
        protocol: unknown  # official or community, single-shot or multi-shot
        beside: [sysu/official/all/single, sysu/community/all/single]
      - &indoor
        name: Indoor-Search
        dataset: sysu
        protocol: unknown
        beside: [sysu/official/indoor/single, sysu/community/indoor/single]
      - {name: VIS to IR, dataset: regdb, protocol: regdb/vis-to-ir, beside: [regdb/vis-to-ir]}
      - {name: IR to VIS, dataset: regdb, protocol: regdb/ir-to-vis, beside: [regdb/ir-to-vis]}
    rows:
      - {method: cmGAN, venue: IJCAI-2018, scores: [[26.97, 27.80], [31.63, 42.19], null, null]}
      - {method: D2RL, venue: CVPR-2019, scores: [[28.90, 29.20], null, [43.40, 44.10], null]}
      - {method: MSR, venue: TIP-2019, scores: [[37.35, 38.11], [39.64, 50.88], [48.43, 48.67], null]}
      - {method: Hi-CMD, venue: CVPR-2020, scores: [[34.94, 35.94], null, [70.93, 66.04], null]}
      - method: AlignGAN
        venue: ICCV-2019
        scores: [[42.40, 40.70], [45.90, 54.30], [57.90, 53.60], [56.30, 53.40]]
      - {method: CMSP, venue: IJCV-2020, scores: [[43.56, 44.98], [48.62, 57.50], [65.07, 64.50], null]}
      - method: cm-SSFT
        venue: CVPR-2020
        scores: [[47.70, 54.10], null, [65.40, 65.60], [63.80, 64.20]]
        note: The two papers give different figures for this method.
      - {method: XIV-ReID, known_as: Xmodal, venue: AAAI-2020, scores: [[49.92, 50.73], null, [62.21, 60.18], null]}
      - method: DDAG
        venue: ECCV-2020
        scores: [[54.75, 53.02], [61.02, 67.98], [69.34, 63.46], [68.06, 61.80]]
      - method: NFS
        venue: CVPR-2021
        scores: [[56.91, 55.45], [62.79, 69.79], [80.54, 72.10], [77.95, 69.79]]
      - {method: DFLN-ViT, venue: TMM-2022, scores: [[59.84, 57.70], [62.13, 69.03], null, null]}
      - method: CM-NAS
        venue: ICCV-2021
        scores: [[61.99, 60.02], [67.01, 72.95], [84.54, 80.32], [82.57, 78.31]]
      - method: CMTR
        venue: TMM-2023
        scores: [[62.58, 61.33], [67.02, 73.78], [80.62, 74.42], [81.06, 73.75]]
      - method: SPOT
        venue: TIP-2022
        scores: [[65.34, 62.25], [69.42, 74.63], [80.35, 72.46], [79.37, 72.26]]
      - method: MCLNet
        venue: ICCV-2021
        scores: [[65.40, 61.98], [72.56, 76.58], [80.31, 73.07], [75.93, 69.49]]
      - method: SMCL
        venue: ICCV-2021
        scores: [[67.39, 61.78], [68.84, 75.56], [83.93, 79.83], [83.05, 78.57]]
      - method: PMT
        venue: AAAI-2023
        scores: [[67.53, 64.98], [71.66, 76.52], [84.83, 76.55], [84.16, 75.13]]
        beside: [{suite: methods, row: PMT, conditions: [plain]}]
      - method: MPANet
        venue: CVPR-2021
        scores: [[70.58, 68.24], [76.74, 80.95], [83.70, 80.90], [82.80, 80.70]]
        note: The two papers give different figures for this method.
        beside: [{suite: methods, row: MPANet, conditions: [plain]}]
      - method: MAUM
        venue: CVPR-2022
        scores: [[71.68, 68.79], [76.97, 81.94], [87.87, 85.09], [86.95, 84.34]]
      - method: CMT
        venue: ECCV-2022
        scores: [[71.88, 68.57], [76.90, 79.91], [95.17, 87.30], [91.97, 84.46]]
      - method: DAEMCL
        scores: [[73.27, 74.57], [78.80, 83.68], [93.42, 88.61], [92.25, 87.02]]
        reranking: false
        attribute_inputs: true
        note: &unsaid The paper mentions no re-ranking and does not say which attributes are fed at test.
        beside: [{suite: methods, row: DAEMCL, conditions: [plain, oracle-attributes]}]
  - name: Table 2
    ablation: true
    metrics: [rank1, mAP]
    columns: [*all, *indoor]
    rows:
      - method: Base
        scores: [[48.57, 47.36], [67.86, 61.55]]
        reranking: false
        attribute_inputs: false
        note: The paper mentions no re-ranking.
        beside: [{suite: ablation, table: DAEMCL, row: Base, conditions: [plain]}]
      - method: Base+AIE
        scores: [[59.21, 60.95], [70.24, 71.48]]
        reranking: false
        attribute_inputs: true
        note: *unsaid
        beside: [{suite: ablation, table: DAEMCL, row: Base+AIE, conditions: [plain, oracle-attributes]}]
      - method: Base+AIE+AEE
        scores: [[70.58, 71.66], [75.95, 81.84]]
        reranking: false
        attribute_inputs: true
        note: *unsaid
        beside: [{suite: ablation, table: DAEMCL, row: Base+AIE+AEE, conditions: [plain, oracle-attributes]}]
      - method: Base+AIE+AEE+MCL
        scores: [[73.27, 74.57], [78.80, 83.68]]
        reranking: false
        attribute_inputs: true
        note: *unsaid
        beside: [{suite: ablation, table: DAEMCL, row: Base+AIE+AEE+MCL, conditions: [plain, oracle-attributes]}]
