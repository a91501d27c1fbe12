"""Removes the noise from a parallel corpus. Start at `run.py`."""
