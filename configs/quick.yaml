# The most that `tiny`'s shape learns from tens of thousands of pairs in a quarter of an hour.
extends: tiny
model:
  dropout: 0.2
training:
  minutes: 14
  batch_tokens: 4096
  optimizer: muon
  learning_rate: 0.008
  warmup_steps: 150
  weight_decay: 0.1
  validate_every: 1000
