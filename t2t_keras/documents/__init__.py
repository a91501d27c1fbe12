"""Translates whole documents by splicing translations into the original.

Each format has a row in `run.FORMATS`, and a module with two functions:

- `read(source)` passes each text to `source.segment`, and returns a function that gives the output
  file's bytes. That function is called several times, with the segments as they then stand. A text
  format lists `Edit`s of `source.text` for `source.spliced`. A binary one reads `source.content`,
  and may pass `source.member(name, content)` to another format's module.
- `structure(source)` returns a value that describes a file apart from its wording. A translation
  that would change this value is rejected, so that its segment keeps its source and is flagged.
"""
