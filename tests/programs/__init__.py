"""Small programs in the styles in which people write PyTorch.

Each takes the library and a function that makes the precision context. It trains for a few steps,
and returns its losses and a dict of its final tensors.
"""
