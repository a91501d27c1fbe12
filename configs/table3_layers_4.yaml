# From rows (C) of the paper's Table 3.
extends: wmt14_en_de
model:
  encoder_layers: 4
  decoder_layers: 4
