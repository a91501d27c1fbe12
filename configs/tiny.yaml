# This preset trains on tens of thousands of pairs, on a laptop.
model:
  encoder_layers: 4
  decoder_layers: 4
  d_model: 128
  d_ff: 256
  heads: 4
  norm: pre
  dropout: 0.1
tokenizer:
  vocab_size: 6000
training:
  epochs: 10
  batch_tokens: 2048
  # A short run would end before the paper's schedule had warmed up.
  schedule: linear
  learning_rate: 0.004
  warmup_steps: 500
  validate_every: 500
  average_last: 2
  stand_in_share: 0.05
  augmentation: 0.5
decoding:
  length_penalty: 1.0
  beam_margin: 2.0  # On Multi30k's validation set this margin loses no BLEU, and 1.0 loses 0.2.
