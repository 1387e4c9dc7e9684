"""The least time that a step could take: its arithmetic at the machine's peak rate, or its bytes at
the bandwidth measured for a working set of that size, whichever is longer.

Arithmetic counts the multiply-adds of products, convolutions, attention and recurrent layers, done
directly, with those of their gradients. Bytes count what a step reads from outside itself and what
it returns, once each. So a limit leaves out transcendental functions, comparisons, random numbers
and intermediate results, and a kernel made of those cannot come near it. Winograd's
convolution does fewer multiplications than are counted, so it can pass its limit.
"""

import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

# AdamW reads a parameter, its gradient and two moments, and writes three of them.
OPTIMIZER_PASSES = 7
PEAK_RUNS = 4
PRODUCTS = {"matmul", "mm", "bmm", "linear"}
CONVOLUTIONS = {"conv1d", "conv2d", "conv3d"}


class Cost(NamedTuple):
    flops: float
    nbytes: int


class Limit(NamedTuple):
    seconds: float
    bound: str


def product_flops(name: str, args: Any, kwargs: dict[str, Any], result: Any) -> float:
    """The operations of one call, and those that its gradients will take."""
    if name in PRODUCTS:
        forward, factors = result.numel() * args[0].shape[-1], args[:2]
    elif name in CONVOLUTIONS:
        forward, factors = result.numel() * math.prod(args[1].shape[1:]), args[:2]
    elif name == "scaled_dot_product_attention":
        query, key, value = args[:3]
        pairs = math.prod(query.shape[:-1]) * key.shape[-2] / (2 if kwargs.get("is_causal") else 1)
        forward, factors = pairs * (key.shape[-1] + value.shape[-1]), args[:2]
    elif name in ("lstm", "gru"):
        result, matrices = result[0], [weight for weight in args[2] if weight.ndim == 2]
        forward = math.prod(result.shape[:-1]) * sum(weight.numel() for weight in matrices)
        factors = matrices[:2]
    else:
        return 0
    gradients = sum(factor.requires_grad for factor in factors) if result.requires_grad else 0
    return float(2 * forward * (1 + gradients))


def cost_of(torch: Any, step: Any) -> Cost:
    """Watch one step through the library's public calls."""
    flops = 0.0
    made: dict[int, Any] = {}  # by address; holding the tensors keeps addresses from being reused
    read: dict[int, int] = {}
    trained: dict[int, int] = {}

    def tensors(value: Any) -> Iterator[Any]:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, list | tuple):
            for item in value:
                yield from tensors(item)

    def address(tensor: Any) -> int:
        return int(tensor.untyped_storage().data_ptr())

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(
            self, function: Any, types: Any, args: Any, kwargs: Any = None
        ) -> Any:
            nonlocal flops
            result = function(*args, **(kwargs or {}))
            name = getattr(function, "__name__", "").strip("_")
            flops += product_flops(name, args, kwargs or {}, result)
            inputs = list(tensors([args, list((kwargs or {}).values())]))
            outputs = list(tensors(result))
            views = {*map(address, outputs)} <= {*map(address, inputs)}
            if views or name.endswith("_like"):
                return result
            for tensor in inputs:
                if address(tensor) not in made:
                    learns = tensor.requires_grad and outputs[0].requires_grad
                    (trained if learns else read)[address(tensor)] = tensor.nbytes
            made.update({address(tensor): tensor for tensor in outputs})
            return result

    with Watch():
        result = step()
    # Where there is an optimizer, what else it reads is its own state, which its passes count.
    inputs = OPTIMIZER_PASSES * sum(trained.values()) or sum(read.values())
    return Cost(flops, inputs + result.nbytes)


def measure_peaks(sizes: list[int]) -> list[float]:
    """Operations per second, then bytes per second over each working set. Needs a C compiler."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_name("peaks.c"), f"{folder}/peaks"
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-fopenmp"]
        compiler = os.environ.get("CC", "cc").split()
        subprocess.run([*compiler, *flags, str(source), "-o", program], check=True)
        runs = [subprocess.check_output([program, *map(str, sizes)]) for _ in range(PEAK_RUNS)]
    return [max(map(float, figures)) for figures in zip(*(run.split() for run in runs))]


def limits_of(costs: dict[str, Cost]) -> tuple[dict[str, Limit], str]:
    """Each workload's limit, and a line that states the peaks behind them."""
    # Rounded down, to a size that caches serve at least as well.
    size_of = {name: 1 << (cost.nbytes.bit_length() - 1) for name, cost in costs.items()}
    sizes = sorted(set(size_of.values()))
    peak, *rates = measure_peaks(sizes)
    bandwidth = dict(zip(sizes, rates))
    limits = {
        name: max(
            Limit(cost.flops / peak, "arithmetic"),
            Limit(cost.nbytes / bandwidth[size_of[name]], "memory"),
        )
        for name, cost in costs.items()
    }
    listed = ", ".join(f"{rate / 1e9:.0f} over {s / 2**20:.3g} MB" for s, rate in bandwidth.items())
    return limits, f"Peaks: {peak / 1e9:.0f} GFLOP/s in float32; GB/s: {listed}"
