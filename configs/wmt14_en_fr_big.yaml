# The paper's big model on WMT 2014 English-French, for which it used less dropout.
extends: big
model:
  dropout: 0.1
tokenizer:
  vocab_size: 32000
data:
  train:
    - tfds: wmt14_translate/fr-en
      source_lang: en
      target_lang: fr
