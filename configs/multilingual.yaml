# This preset trains one model for several directions, with tens of thousands of pairs in each, on a
# laptop. List the corpora and their languages under `data` in a file that extends it.
extends: tiny
tokenizer:
  vocab_size: 10000
training:
  epochs: 6
  batch_tokens: 4096
  sampling_temperature: 5
  optimizer: muon
  learning_rate: 0.008
  warmup_steps: 150
  weight_decay: 0.1
  validate_every: 2000
