"""Reads pretrained translators from Hugging Face into ordinary model directories."""
