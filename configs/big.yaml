# The big model of "Attention Is All You Need".
extends: base
model:
  d_model: 1024
  d_ff: 4096
  heads: 16
  dropout: 0.3
training:
  steps: 300000
  # The paper saved every 10 minutes, at 1 second a step.
  validate_every: 600
  average_last: 20
