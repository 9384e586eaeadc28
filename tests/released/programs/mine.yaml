backbone: Plain
contour: Dark
fusion: Highlight
attribute_source: FromColour
embedders: {offset: Offset}
head: MeanAndMax
neck: Standardise
sampler: Neighbours
augmentations: {invert: Invert}
losses: {identity: Identity, triplet: Triplet, attribute: Attribute}
