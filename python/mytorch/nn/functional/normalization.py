"""Normalisation of each sample on its own."""

from mytorch._C._functions import layer_norm, rms_norm
from mytorch._C._nn import group_norm, local_response_norm, normalize

__all__ = ["group_norm", "layer_norm", "local_response_norm", "normalize", "rms_norm"]
