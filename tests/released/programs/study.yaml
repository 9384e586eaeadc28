plugins: [shrink.py, model_parts.py, training_parts.py]
tables:
  My idea:
    method: mine.yaml
    rows:
      Without: {}
      Shrink: {losses.mine: Shrink, sweep: {losses.mine.weight: [0.1, 1]}}
