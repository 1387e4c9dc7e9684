"""Optimizers and the loss scale take the same steps on CUDA as on the CPU."""

import pytest

import mytorch
from mytorch import optim
from mytorch.testing import assert_close

pytestmark = pytest.mark.cuda

# More tensors than one launch takes, several chunks, a ragged end, and none.
SIZES = [5] * 60 + [9001, 0]


def trained(make, devices, sizes=SIZES, dtypes=(mytorch.float32,), graphed=False):
    mytorch.manual_seed(0)
    params = [
        mytorch.randn(n + 1, dtype=dtypes[i % len(dtypes)]).to(devices[i % len(devices)])[i % 2 :][
            :n
        ]
        for i, n in enumerate(sizes)
    ]
    for param in params:
        param.requires_grad_().grad = mytorch.zeros_like(param)
    optimizer = make(params)
    step = optimizer.step
    for count in range(7):
        for param in params:
            param.grad.copy_(mytorch.randn(param.shape, dtype=param.dtype))
        if graphed and count == 1:
            graph = mytorch.cuda.CUDAGraph()
            with mytorch.cuda.graph(graph):
                optimizer.step()
            step = graph.replay
        step()
    return [param.detach().cpu() for param in params]


FUSED = {
    "sgd": lambda p, **o: optim.SGD(p, 0.1, weight_decay=0.1, **o),
    "nesterov": lambda p, **o: optim.SGD(p, 0.1, 0.9, nesterov=True, **o),
    "dampened": lambda p, **o: optim.SGD(p, 0.1, 0.9, 0.3, maximize=True, **o),
    "adamw": lambda p, **o: optim.AdamW(p, 0.1, **o),
    "amsgrad": lambda p, **o: optim.Adam(p, 0.1, weight_decay=0.1, amsgrad=True, **o),
    "adagrad": lambda p, **o: optim.Adagrad(p, 0.1, 0.2, **o),
}


@pytest.mark.parametrize("fused", [None, True])
@pytest.mark.parametrize("name", FUSED)
def test_fused_steps(name, fused):
    def make(params):
        return FUSED[name](params, fused=fused)

    assert_close(trained(make, ["cuda"]), trained(make, ["cpu"]))


@pytest.mark.parametrize("fused", [None, True])
def test_a_group_may_mix_dtypes_and_devices(fused):
    devices = [f"cuda:{index}" for index in range(mytorch.cuda.device_count())] + ["cpu"]
    options = {
        "sizes": [7] * 12,
        "dtypes": [mytorch.float64, mytorch.complex64, mytorch.bfloat16, mytorch.float32],
    }

    def make(params):
        return optim.AdamW(params, 0.1, fused=fused)

    assert_close(trained(make, devices, **options), trained(make, ["cpu"], **options))


@pytest.mark.parametrize("name", "Adam Adamax NAdam RAdam ASGD RMSprop Adadelta Rprop".split())
def test_capturable_steps_replay(name):
    kind = getattr(optim, name)
    replayed = trained(lambda p: kind(p, capturable=True), ["cuda"], [6], graphed=True)
    assert_close(replayed, trained(kind, ["cpu"], [6]), rtol=1e-4, atol=1e-5)


def test_a_learning_rate_on_the_gpu_is_read_by_each_replay():
    param, rate = mytorch.zeros(3, device="cuda"), mytorch.tensor(1.0, device="cuda")
    param.grad = mytorch.ones_like(param)
    optimizer, graph = optim.SGD([param], rate), mytorch.cuda.CUDAGraph()
    with mytorch.cuda.graph(graph):
        optimizer.step()
    graph.replay()
    rate.fill_(10)
    graph.replay()
    assert param.tolist() == [-11] * 3


def test_capturing_counts_on_the_host_is_refused():
    with pytest.raises(RuntimeError, match="capturable is False"):
        trained(optim.Adam, ["cuda"], [6], graphed=True)


@pytest.mark.parametrize("bad", [None, float("inf"), float("nan"), 60000.0])
def test_unscale_finds_what_is_not_finite_afterwards(bad):
    grads = [mytorch.ones(n, dtype=mytorch.half, device="cuda") for n in SIZES]
    if bad:
        grads[-2][-1] = bad
    found = mytorch.zeros(1, device="cuda")
    mytorch._amp_foreach_non_finite_check_and_unscale_(grads, found, mytorch.full_like(found, 2))
    assert found.item() == bool(bad)
    assert mytorch.cat(grads)[:-1].eq(2).all()
