"""Moves CPU tensors with MPI. From the bottom up: `library`, `work`, `channel`, `world`."""
