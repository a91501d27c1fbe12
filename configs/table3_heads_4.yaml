# From rows (A) of the paper's Table 3.
extends: wmt14_en_de
model:
  heads: 4
