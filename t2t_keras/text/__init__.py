"""Rules for text, and the tokenizer. `graph` has their twins as TensorFlow ops."""
