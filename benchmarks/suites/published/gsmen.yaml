# Scores are in percent, one list for each column; null is a figure that the source leaves out.
# `reranking` and `attribute_inputs` are unknown unless a row states them.
name: GSMEN
venue: Sensors 2023
citation: >-
  Graph Sampling-Based Multi-Stream Enhancement Network for Visible-Infrared Person Re-Identification.
  Sensors 23(18):7948.
tables:
  - name: Table 1
    metrics: [rank1, rank10, rank20, mAP]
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
      - method: cmGAN
        venue: IJCAI 18
        scores: [[26.97, 67.51, 80.56, 27.80], [31.63, 77.23, 89.18, 42.19], null, null]
      - method: AlignGAN
        venue: ICCV 19
        scores: [[42.40, 85.00, 93.70, 40.70], [45.90, 87.60, 94.40, 54.30], [57.90, null, null, 53.6], [56.30, null, null, 53.40]]
      - method: Xmodal
        venue: AAAI 20
        scores: [[49.92, 89.79, 95.96, 50.73], null, null, [62.21, null, null, 60.18]]
      - method: DDAG
        venue: ECCV 20
        scores: [[54.75, 90.39, 95.81, 53.02], [61.02, 94.16, 98.41, 67.98], [69.34, 86.19, 91.49, 63.46], [68.06, 85.15, 90.31, 61.80]]
      - method: AGW
        venue: TPAMI 21
        scores: [[47.50, 84.39, 92.14, 47.65], [54.17, 91.14, 95.98, 62.97], null, null]
        beside: [{suite: methods, row: AGW, conditions: [plain]}]
      - method: cm-SSFT
        venue: CVPR 20
        scores: [[61.60, 89.20, 93.90, 63.20], [70.50, 94.90, 97.70, 72.60], [72.30, null, null, 72.90], [71.00, null, null, 71.70]]
        note: The two papers give different figures for this method.
      - method: GLMC
        venue: TNNLS 21
        scores: [[64.37, 93.90, 97.53, 63.43], [67.35, 98.10, 99.77, 74.02], [91.84, 97.86, 98.98, 81.42], [91.12, 97.86, 98.69, 81.06]]
      - method: MPANet
        venue: CVPR 21
        scores: [[70.58, 96.21, 98.80, 68.24], [76.64, 98.21, 99.57, 80.95], [82.80, null, null, 87.70], [83.70, null, null, 80.90]]
        note: The two papers give different figures for this method.
      - method: LBA
        venue: ICCV 21
        scores: [[55.41, null, null, 54.14], [58.46, null, null, 66.33], [74.17, null, null, 67.64], [72.43, null, null, 65.46]]
      - method: SFANet
        venue: CVPR 21
        scores: [[65.74, 92.98, 97.05, 60.83], [71.60, 96.60, 99.45, 80.05], [76.31, 91.02, 94.27, 68.00], [70.15, 85.24, 89.27, 63.77]]
      - method: CM-NAS
        venue: CVPR 21
        scores: [[61.99, 92.87, 97.25, 60.02], [67.01, 97.02, 99.32, 72.95], [84.54, 95.18, 97.85, 80.32], [82.57, 94.51, 97.37, 78.31]]
      - method: MMN
        venue: ACM 21
        scores: [[70.60, 96.20, 99.00, 66.90], [76.20, 97.20, 99.30, 79.60], [91.60, 97.70, 98.90, 84.10], [87.50, 96.00, 98.10, 80.50]]
        beside: [{suite: methods, row: MMN, conditions: [plain]}]
      - method: MID
        venue: AAAI 22
        scores: [[60.27, 92.90, null, 59.40], [64.86, 96.12, null, 70.12], [87.45, 95.73, null, 84.85], [84.29, 93.44, null, 81.41]]
      - method: AGMNet
        venue: TNNLS 23
        scores: [[69.63, 96.27, 98.82, 66.11], [74.68, 97.51, 99.14, 78.30], [88.40, 95.10, 96.94, 81.45], [85.34, 94.56, 97.48, 81.19]]
      - method: PMT
        venue: AAAI 23
        scores: [[67.53, 95.36, 98.64, 64.98], [71.66, 96.73, 99.25, 76.52], [84.83, null, null, 76.55], [84.16, null, null, 75.13]]
      - method: GSMEN
        scores: [[72.97, 98.93, 99.43, 70.54], [78.22, 97.38, 99.24, 80.13], [93.69, 98.04, 99.13, 92.56], [91.41, 98.09, 98.77, 92.08]]
        reranking: true  # Section 4.4 puts k-reciprocal re-ranking in the baseline
        attribute_inputs: false
        beside: [{suite: methods, row: GSMEN, conditions: [reranked]}]
  - name: Table 2
    ablation: true
    metrics: [rank1, mAP]
    columns: [*all, *indoor]
    rows:
      - method: B
        scores: [[62.73, 60.81], [66.32, 67.01]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: ablation, table: GSMEN, row: B, conditions: [reranked]}]
      - method: B+CEM
        scores: [[71.24, 68.57], [77.08, 78.26]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: ablation, table: GSMEN, row: B+CEM, conditions: [reranked]}]
      - method: B+CGS
        scores: [[65.18, 62.42], [68.54, 69.94]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: ablation, table: GSMEN, row: B+CGS, conditions: [reranked]}]
      - method: B+CGS+CEM
        scores: [[72.97, 70.54], [78.22, 80.13]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: ablation, table: GSMEN, row: B+CGS+CEM, conditions: [reranked]}]
  - name: Table 3
    ablation: true
    metrics: [rank1, mAP]
    columns: [*all, *indoor]
    rows:
      - method: Random Sampler
        scores: [[72.02, 68.73], [77.18, 78.54]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: samplers, row: Random, conditions: [reranked]}]
      - method: Uniform Sampler
        scores: [[71.28, 68.13], [76.62, 78.77]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: samplers, row: Uniform, conditions: [reranked]}]
      - method: Cross-modality Graph Sampler
        scores: [[72.97, 70.54], [78.22, 80.13]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: samplers, row: Graph, conditions: [reranked]}]
  - name: Table 4
    ablation: true
    metrics: [rank1, mAP]
    columns: [*all, *indoor]
    rows:
      - method: Canny edge detection
        scores: [[71.23, 67.59], [70.29, 74.48]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: contours, row: Canny, conditions: [reranked]}]
      - method: SCHP
        scores: [[72.97, 70.54], [78.22, 80.13]]
        reranking: true
        attribute_inputs: false
        beside: [{suite: contours, row: SCHP, conditions: [reranked]}]
