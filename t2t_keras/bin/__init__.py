"""The commands. Each defines flags and makes one call into the library."""
