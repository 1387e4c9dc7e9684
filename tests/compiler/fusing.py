"""Drives the default backend with graphs that are made by hand, apart from `compile`."""

import random

import mytorch
from mytorch import _C, fx
from mytorch.compiler._fusion import fuse
from mytorch.nn import functional as F


def outline(value):
    if not isinstance(value, mytorch.Tensor):
        return value
    return mytorch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")


class Annotating(fx.Interpreter):
    def run_node(self, node):
        value = super().run_node(node)
        node.meta.update(val=outline(value), device=getattr(value, "device", None))
        return value


def fused(program, *inputs):
    """`program` is a function or a graph module."""
    module = program if isinstance(program, fx.GraphModule) else fx.symbolic_trace(program)
    Annotating(module).run(*inputs)
    return fuse(module)


def kernels(module):
    return [n.target for n in module.graph.nodes if isinstance(n.target, _C._FusedKernel)]


def unfused(module):
    """The names of the operators that are left."""
    calls = [n.target for n in module.graph.nodes if n.op.startswith("call")]
    names = [getattr(target, "__name__", target) for target in calls]
    return [name for name in names if name not in ("fused", "getitem", "combine")]


def as_tuple(results):
    return tuple(results) if isinstance(results, (tuple, list)) else (results,)


def assert_agree(actual, expected, exact):
    for a, e in zip(as_tuple(actual), as_tuple(expected), strict=True):
        assert (a.dtype, a.shape, a.device) == (e.dtype, e.shape, e.device)
        assert all(n == 1 or x == y for n, x, y in zip(e.shape, a.stride(), e.stride()))
        tolerances = {"rtol": 0, "atol": 0} if exact else {}
        if not exact and e.dtype == mytorch.float32:
            tolerances = {"rtol": 1e-5, "atol": 1e-5 * max(e.abs().nan_to_num().max().item(), 1)}
        mytorch.testing.assert_close(a, e, equal_nan=True, **tolerances)


def check(program, *inputs, exact=False, count=1, left=()):
    module = fused(program, *inputs)
    assert (len(kernels(module)), unfused(module)) == (count, list(left)), module.code
    assert_agree(module(*inputs), program(*inputs), exact)
    return module


def rms_norm(x, weight):
    return x * mytorch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) * weight


def rms_norm_backward(grad, x, weight, scale, scaled):
    inner = grad * weight
    weight_grad = (grad * scaled).sum((0, 1))
    row = -0.5 * (inner * x).sum(-1, keepdim=True) * scale**3
    return inner * scale + (row / 8) * (x * 2), weight_grad


def layer_norm(x, weight):
    mean, variance = x.mean(-1, keepdim=True), x.var(-1, keepdim=True, unbiased=False)
    return (x - mean) / mytorch.sqrt(variance + 1e-5) * weight + weight


def softmax(x, weight):
    scores = x * weight
    powers = (scores - scores.amax(-1, keepdim=True)).exp()
    return powers / powers.sum(-1, keepdim=True)


def mixed_types(x, small, number, z):
    y = mytorch.where(small > 0, x, number).bfloat16().add(small, alpha=0.5)
    return F.gelu(y), (z * y.float()).exp().abs(), small // 3, ~(y == 1)


def partial_totals(x):
    y = x.sin()
    return y.sum(), (y * 2).amin(), (y > 0).sum(), y.amax(0), y.double().mean(0)


def normal(*shapes):
    return lambda: [mytorch.randn(shape) for shape in shapes]


# Programs that make one kernel each, and between them every part of a CUDA source.
SAMPLES = {
    "rms_norm": (rms_norm, normal((3, 5, 700), 700)),
    "layer_norm": (layer_norm, normal((9, 50), 50)),
    "softmax": (softmax, normal((9, 100), 100)),
    "deviation": (lambda x: (x + 1).std(-1), normal((9, 100))),
    "backward": (rms_norm_backward, normal((5, 9, 70), (5, 9, 70), 70, (5, 9, 1), (5, 9, 70))),
    "long_row": (lambda x: (x * x).mean(), normal(70_000)),
    "partial_totals": (partial_totals, normal((40, 300))),
    "mixed_types": (
        mixed_types,
        lambda: [
            mytorch.randn(50, 30).t(),
            mytorch.randint(-9, 9, (30, 50), dtype=mytorch.int8),
            mytorch.tensor(0.25),
            mytorch.randn(50, dtype=mytorch.complex64) / 9,
        ],
    ),
}


def cuda_source(name):
    """The text of a sample's kernel. Writing it needs no device."""
    program, make_inputs = SAMPLES[name]
    module = fx.symbolic_trace(program)
    Annotating(module).run(*make_inputs())
    for node in module.graph.nodes:
        if node.op != "placeholder" or node.meta["val"].ndim:
            node.meta["device"] = mytorch.device("cuda", 0)
    (kernel,) = kernels(fuse(module))
    return kernel.plan[1]


UNARY = [mytorch.neg, mytorch.abs, mytorch.tanh, mytorch.sigmoid, mytorch.relu, mytorch.sin]
UNARY += [mytorch.floor, mytorch.clone, mytorch.square, F.silu]
BINARY = [mytorch.add, mytorch.sub, mytorch.mul, mytorch.maximum, mytorch.lt, mytorch.eq]
REDUCTIONS = [mytorch.sum, mytorch.amax, mytorch.amin]
DTYPES = [mytorch.float32, mytorch.float64, mytorch.bfloat16, mytorch.float16]
DTYPES += [mytorch.int64, mytorch.int16, mytorch.bool]


def random_input(draw, shape, device):
    """Broadcast, permuted or sliced. Its values are small integers, whose sums are exact."""
    shape = [1 if draw.random() < 0.15 else n for n in shape][draw.choice([0, 0, 0, 1]) :]
    order, step = [*range(len(shape))], draw.choice([1, 1, 1, 2])
    if draw.random() < 0.3:
        draw.shuffle(order)
    dtype = draw.choice(DTYPES[:1] * 6 + DTYPES)
    stored = mytorch.randint(-3, 4, [*(shape[d] for d in order), step]).to(device, dtype)
    return stored[..., -1].permute([order.index(d) for d in range(len(shape))])


def random_step(draw, values, exact):
    """A function, its operands and its other arguments. `exact` values may be summed."""
    x, y, z = (draw.choice(values[-4:] if draw.random() < 0.7 else values) for _ in range(3))
    dims = sorted(draw.sample(range(x.ndim), draw.randint(min(x.ndim, 1), x.ndim)))
    dims = [-1] if draw.random() < 0.5 else dims
    reduction = draw.choice(REDUCTIONS[id(x) not in exact :])
    return draw.choice(
        [(draw.choice(UNARY), [x], ())] * 3
        + [(draw.choice(BINARY), [x, y], ())] * 6
        + [(reduction, [x], (dims, draw.random() < 0.8))] * 3
        + [
            (draw.choice(BINARY), [x], (draw.choice([2, 0.3, -1.5, True]),)),
            (mytorch.where, [x, y, z], ()),
            ("to", [x], (draw.choice(DTYPES[:4]),)),
            ("transpose", [x], (0, -1)),
            ("unsqueeze", [x], (draw.randint(0, x.ndim),)),
            ("reshape", [x], ((-1, *x.shape[-1:]),)),
            ("narrow", [x], (-1, 1, 2)),
        ]
    )


def random_program(seed, device="cpu", sizes=(1, 2, 3, 5, 8, 17, 33, 64, 130, 1100)):
    """A graph module and its inputs."""
    draw = random.Random(seed)
    mytorch.manual_seed(seed)
    shape = draw.choices(sizes, k=draw.randint(1, 4))
    while mytorch.Size(shape).numel() > 100_000:
        shape.pop(draw.randrange(len(shape)))
    graph, inputs = fx.Graph(), [random_input(draw, shape, device) for _ in range(3)]
    values = [*inputs]
    nodes = {id(value): graph.placeholder(f"x{i}") for i, value in enumerate(inputs)}
    exact = {id(value) for value in inputs}
    for _ in range(draw.randint(3, 16)):
        target, operands, rest = random_step(draw, values, exact)
        function = getattr(mytorch.Tensor, target) if isinstance(target, str) else target
        try:
            if function(*map(outline, operands), *rest).numel() > 300_000:
                continue
            value = function(*operands, *rest)
        except (RuntimeError, IndexError, TypeError):
            continue
        call = graph.call_method if isinstance(target, str) else graph.call_function
        nodes[id(value)] = call(target, (*(nodes[id(x)] for x in operands), *rest))
        values.append(value)
        if value.double().abs().max() < 50 and (value.double().frac() == 0).all():
            exact.add(id(value))
    wanted = [value for value in values[3:-1] if draw.random() < 0.3] + values[-1:]
    graph.output(tuple(nodes[id(value)] for value in wanted))
    return fx.GraphModule(mytorch.nn.Module(), graph), inputs
