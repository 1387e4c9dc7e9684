from ops.table import COMPLEX, T, case, row

WIDE = ("float32", "float64", *COMPLEX)
GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


def small(*shape):
    return T(*shape, low=-0.5, high=0.5)


def weights(name, features, units, biases=True):
    rows = GATES[name] * units
    return [small(rows, features), small(rows, units), *[small(rows)] * (2 * biases)]


def states(name, *shape):
    return [small(*shape), small(*shape)] if name == "lstm" else small(*shape)


def sizes(*values):
    return T(values=list(values), dtype="int64")


def network(name, x, batch, units, layers=1, sides=1, biases=True):
    """The arguments up to `bidirectional`."""
    widths = [x.shape[-1]] * sides + [units * sides] * sides * (layers - 1)
    params = [w for width in widths for w in weights(name, width, units, biases)]
    hx = states(name, layers * sides, batch, units)
    return x, hx, params, biases, layers, 0.0, True, sides == 2


def packed(name, counts, *args, **options):
    x, *rest = network(name, small(sum(counts), 3), counts[0], *args, **options)
    return case(x, sizes(*counts), *rest)


def call_network(name):
    def call(lib, x, second, *args):
        # PyTorch misreads strided batch sizes.
        return getattr(lib, name)(x, second.cpu().contiguous() if x.ndim == 2 else second, *args)

    return call


for name in GATES:
    row(
        name,
        case(*network(name, small(5, 2, 3), 2, 5), False),
        case(*network(name, small(3, 2, 2), 3, 2, layers=2, sides=2, biases=False), True),
        packed(name, (3, 2, 2, 1), 2, sides=2),
        call=call_network(name),
        dtypes=WIDE,
        meta=False,
        slack=4,
        errors=[
            case(*network(name, small(0, 2, 3), 2, 2), False),
            case(
                small(2, 2, 3), states(name, 1, 2, 2), [small(2, 3)], *(True, 1, 0.0), *[False] * 3
            ),
        ],
    )
    row(
        f"{name}_cell",
        case(small(3, 2), states(name, 3, 9), *weights(name, 2, 9)),
        case(small(1, 4), states(name, 1, 2), *weights(name, 4, 2, biases=False)),
        dtypes=WIDE,
        slack=4,
        errors=[
            case(small(3, 5), states(name, 3, 2), *weights(name, 4, 2)),
            case(small(3, 4), states(name, 2, 2), *weights(name, 4, 2)),
            case(small(3, 4), states(name, 3, 3), *weights(name, 4, 2)),
        ],
    )
