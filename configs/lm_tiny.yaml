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
  steps: 6500
  batch_tokens: 1024
  learning_rate: 0.003
  weight_decay: 0.1
  warmup_steps: 200
  validate_every: 500
  average_last: 3
