# Row (E) of the paper's Table 3.
extends: wmt14_en_de
model:
  positions: learned
