"""`distill`: a small, fast student from a translator and text in its source language."""
