"""Whole documents. Each format's module has one function, `read(source)`, which hands the text to
`source.segment` and returns what writes the document again once those are translated."""
