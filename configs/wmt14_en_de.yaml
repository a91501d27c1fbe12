# The paper's base model on WMT 2014 English-German. tensorflow-datasets downloads the corpus,
# and its validation split is newstest2013.
extends: base
data:
  train:
    - tfds: wmt14_translate/de-en
      source_lang: en
      target_lang: de
