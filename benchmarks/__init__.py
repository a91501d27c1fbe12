"""Benchmarks and long demonstrations. Run each as `python -m benchmarks.NAME`."""
