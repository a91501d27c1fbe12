# This preset is for Multi30k's 29,000 pairs: `tiny`, trained longer and regularised against
# overfitting.
extends: tiny
model:
  dropout: 0.2
training:
  epochs: 80
  batch_tokens: 4096
  consistency: 2.0
  optimizer: muon
  learning_rate: 0.008
  warmup_steps: 300
  weight_decay: 0.1
  validate_every: 500
  average_last: 3
  stand_in_share: 0.0
  augmentation: 0.0
decoding:
  beam_size: 5
  # Without a strong length penalty the output is too short. Beam pruning keeps it from getting too
  # long.
  length_penalty: 1.5
