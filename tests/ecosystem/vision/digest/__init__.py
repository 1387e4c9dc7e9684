"""Reduces the results of seeded cases to a few numbers each."""

import json

import numpy as np
import torch
from PIL import Image


def digest(value):
    """Of a tensor: its class, dtype, shape, mean size, and sums that depend on every position."""
    if isinstance(value, Image.Image):
        return [value.mode, digest(torch.from_numpy(np.array(value)))]
    if isinstance(value, dict):
        return {str(key): digest(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [digest(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    flat = value.detach().double().numpy().ravel()
    weights = np.random.default_rng(0).standard_normal((3, flat.size)) / max(flat.size, 1) ** 0.5
    numbers = [10 * float(np.abs(flat).sum()) / max(flat.size, 1), *(weights @ flat).tolist()]
    return [f"{type(value).__name__} {value.dtype} {list(value.shape)}", numbers]


def result(case):
    torch.manual_seed(0)
    return digest(case())


def report(cases):
    print(json.dumps({name: result(case) for name, case in cases.items()}))
