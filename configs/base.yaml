# The base model of "Attention Is All You Need". Every default is the paper's, so this only
# spells out the main ones.
model:
  encoder_layers: 6
  decoder_layers: 6
  d_model: 512
  d_ff: 2048
  heads: 8
  dropout: 0.1
tokenizer:
  vocab_size: 37000
training:
  steps: 100000
  batch_tokens: 25000
  warmup_steps: 4000
  label_smoothing: 0.1
  # The paper saved every 10 minutes, at 0.4 seconds a step.
  validate_every: 1500
  average_last: 5
decoding:
  beam_size: 4
  length_penalty: 0.6
