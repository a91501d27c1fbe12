# From rows (D) of the paper's Table 3.
extends: wmt14_en_de
training:
  label_smoothing: 0.2
