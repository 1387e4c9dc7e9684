"""A converted model scripts, traces, saves and loads."""

import pytest

import mytorch as torch
from mytorch import jit, nn
from mytorch.ao import quantization
from mytorch.ao.nn.quantized import FloatFunctional


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.enter, self.leave = quantization.QuantStub(), quantization.DeQuantStub()
        self.body = nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.ReLU())
        self.join, self.pool, self.head = FloatFunctional(), nn.MaxPool2d(2), nn.Linear(8, 3)

    def forward(self, x):
        x = self.enter(x)
        x = self.pool(self.join.add(x, self.body(x)))
        return self.leave(self.head(x.reshape(x.size(0), -1)))


def static(example):
    model = quantization.fuse_modules(Residual().eval(), ["body.0", "body.1"])
    model.qconfig = quantization.get_default_qconfig()
    observed = quantization.prepare(model)
    observed(example)
    return quantization.convert(observed)


def dynamic(example):
    return quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 3), nn.ReLU()))


@pytest.mark.filterwarnings("ignore::UserWarning", "error::mytorch.jit.TracerWarning")
@pytest.mark.parametrize("convert", [static, dynamic, lambda example: dynamic(example)[0]])
def test_gives_the_same_numbers(convert, reloaded):
    example, x = torch.randn(2, 2, 4, 4), torch.randn(5, 2, 4, 4)
    model = convert(example)
    for program in (jit.script(model), jit.trace(model, example)):
        assert [*program.state_dict()] == [*model.state_dict()]
        for each in (program, reloaded(program), jit.freeze(program.eval())):
            assert torch.equal(each(x), model(x))
