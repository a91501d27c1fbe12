# Learns the synthetic corpus of `make demo` in a minute or two. It is too small for real text.
extends: tiny
model:
  encoder_layers: 2
  decoder_layers: 2
  d_model: 64
  d_ff: 128
  dropout: 0.0
tokenizer:
  vocab_size: 1000
training:
  steps: 800
  batch_tokens: 768
  learning_rate: 0.005
  warmup_steps: 150
  validate_every: 400
  average_last: 1
  stand_in_share: 0.0
  augmentation: 0.0
decoding:
  beam_margin: null
