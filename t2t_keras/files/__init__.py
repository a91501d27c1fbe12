"""Files that appear whole or not at all, and the names and versions of what is stored."""
