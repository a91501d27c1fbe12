"""What models run in: TensorFlow, LiteRT, and the process around them."""
