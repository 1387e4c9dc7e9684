"""Moves CUDA tensors with NCCL, on a stream of its own."""
