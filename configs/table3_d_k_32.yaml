# From rows (B) of the paper's Table 3.
extends: wmt14_en_de
model:
  d_k: 32
