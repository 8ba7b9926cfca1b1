"""Benchmarks of speed, memory and detection quality."""
