"""Prints, as JSON, the worst error of each float32 function in units in the last place.

It is a program of its own because the instruction set is chosen when mytorch is imported.
"""

import json
import math
from statistics import NormalDist

import numpy as np

import mytorch

EDGES = [0, 1, 2, 0.5, 3, 1e-45, 1e-38, 88.72, 88.73, 89.41, 103.9, 2**24, 3.4e38, np.inf, np.nan]
# Floats that lie unusually near a multiple of pi / 2.
NEAR_ZEROS = [np.pi, np.pi / 2, 252.8982086, 2.1999384576e10, 16367173 * 2.0**72]


def erfinv(y):
    if abs(y) < 1e-4:
        return math.sqrt(math.pi) / 2 * (y + math.pi / 12 * y**3)
    if abs(y) < 1:
        return math.copysign(NormalDist().inv_cdf((1 - abs(y)) / 2) / math.sqrt(2), y)
    return y * math.inf if abs(y) == 1 else math.nan


UNARY = {
    **{name: getattr(np, name) for name in "exp exp2 expm1 log log2 log10 log1p".split()},
    **{name: getattr(np, name) for name in "sin cos tan sinh cosh tanh".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()},
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "erfinv": np.vectorize(erfinv),
}
BINARY = {"pow": np.power, "atan2": np.arctan2, "hypot": np.hypot}


def samples(rng, count):
    """Every magnitude, the usual ranges more densely, and the neighbours of 1."""
    anything = rng.integers(0, 0x7F800000, count, dtype=np.uint32).view(np.float32)
    usual = [rng.uniform(0, high, count) for high in (1.5, 11, 105)]
    near_one = 1 + np.arange(-500, 500) * 2.0**-24
    values = np.concatenate([anything, *usual, near_one, EDGES, NEAR_ZEROS]).astype(np.float32)
    return np.concatenate([values, -values])


def worst_error(name, reference, *inputs):
    """Infinite if a NaN, an infinity or the sign of a zero is wrong."""
    got = getattr(mytorch, name)(*map(mytorch.tensor, inputs)).numpy()
    exact = reference(*(x.astype(np.float64) for x in inputs))
    rounded = exact.astype(np.float32)
    errors = np.abs(got - exact) / np.spacing(np.minimum(np.abs(rounded), np.float32(3.4e38)))
    errors[(got == rounded) & np.isinf(got) | np.isnan(got) & np.isnan(exact)] = 0
    errors[np.isnan(errors) | (exact == 0) & (np.signbit(got) != np.signbit(exact))] = np.inf
    at = errors.argmax()
    return float(errors[at]), [float(x[at]) for x in inputs]


def main(count=20_000):
    rng = np.random.default_rng(0)
    x = samples(rng, count)
    edges = np.array([*EDGES, *np.negative(EDGES, dtype=float)], np.float32)
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    pairs = np.concatenate([x, x, a]), np.concatenate([rng.permutation(x), np.rint(x[::-1]), b])
    with np.errstate(all="ignore"):
        found = {name: worst_error(name, f, x) for name, f in UNARY.items()}
        found |= {name: worst_error(name, f, *pairs) for name, f in BINARY.items()}
    print(json.dumps(found))


if __name__ == "__main__":
    main()
