plugins: []                       # files of your own parts, such as [mine.py]
tables:
  Margins:
    method: agw                   # a built-in name or a file; a row may give its own
    set: {head: Average}          # changes to every row
    baseline: Hard 0.3            # by default the first row
    rows:
      Weighted: {}
      Hard: {losses.triplet: Triplet, sweep: {losses.triplet.margin: [0.1, 0.3, 0.5]}}
