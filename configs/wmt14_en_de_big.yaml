# The paper's big model on WMT 2014 English-German.
extends: big
data:
  train:
    - tfds: wmt14_translate/de-en
      source_lang: en
      target_lang: de
