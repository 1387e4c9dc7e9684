import mytorch  # noqa: F401  (first, so that it chooses the OpenMP wait policy before PyTorch loads)
