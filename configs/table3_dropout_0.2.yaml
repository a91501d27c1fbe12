# From rows (D) of the paper's Table 3.
extends: wmt14_en_de
model:
  dropout: 0.2
