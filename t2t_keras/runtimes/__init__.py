"""`load`: what a name stands for, and what runs it. Start at `loading`."""
