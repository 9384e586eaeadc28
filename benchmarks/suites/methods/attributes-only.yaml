# Ranks by the true attributes, without a pixel.
control: true
image_size: [16, 16]
backbone: NoPixels
attribute_source: TrueAttributes
embedders:
  code: AttributeCode
neck: NoNeck
test: {ties: random}
