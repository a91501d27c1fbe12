# From rows (C) of the paper's Table 3.
extends: wmt14_en_de
model:
  d_ff: 4096
