"""Exports a model to other libraries: CTranslate2, and `transformers` with the Hub's layout."""
