# The paper's base model on WMT 2014 English-French. tensorflow-datasets downloads the corpus,
# and its validation split is newstest2013.
extends: base
data:
  train:
    - tfds: wmt14_translate/fr-en
      source_lang: en
      target_lang: fr
tokenizer:
  vocab_size: 32000
