# A language model for about a megabyte of text, on a laptop.
extends: gpt
model:
  decoder_layers: 4
  d_model: 128
  d_ff: 512
  heads: 4
  norm: pre
  activation: relu
  max_length: 96
tokenizer:
  vocab_size: 1024
training:
  steps: 2400
  batch_tokens: 2048
  learning_rate: 0.004
  warmup_steps: 200
  validate_every: 200
  average_last: 3
