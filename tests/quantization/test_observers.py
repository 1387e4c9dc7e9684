import pytest

import mytorch
from mytorch.ao import quantization

from .support import QUIET, compare, needs_fbgemm

pytestmark = QUIET

FACTORIES = """
    q.MinMaxObserver
    q.MinMaxObserver.with_args(qscheme=lib.per_tensor_symmetric)
    q.MinMaxObserver.with_args(dtype=lib.qint8, reduce_range=True)
    q.MinMaxObserver.with_args(quant_min=0, quant_max=15, qscheme=lib.per_tensor_symmetric)
    q.MovingAverageMinMaxObserver.with_args(averaging_constant=0.3)
    q.PerChannelMinMaxObserver.with_args(ch_axis=1)
    q.MovingAveragePerChannelMinMaxObserver
    q.HistogramObserver.with_args(bins=300, dtype=lib.qint8, qscheme=lib.per_tensor_symmetric)
    q.default_histogram_observer
    q.default_float_qparams_observer
    q.per_channel_weight_observer_range_neg_127_to_127
    q.default_fake_quant
    q.default_per_channel_weight_fake_quant
    q.default_fixed_qparams_range_neg1to1_fake_quant
    q.default_fused_act_fake_quant
    q.default_fused_wt_fake_quant
    q.default_fused_per_channel_wt_fake_quant
    q.get_default_qat_qconfig().activation
""".strip().splitlines()


@needs_fbgemm
@pytest.mark.parametrize("factory", [each.strip() for each in FACTORIES])
def test_observers_choose_pytorchs_grids(factory):
    def program(lib):
        make = eval(factory, {"q": lib.ao.quantization, "lib": lib})
        observer, restored, seen = make(), make(), []
        for gain, shift in ((1, 5), (3, 0), (0.5, -1)):
            x = (lib.randn(4, 6, 200) * gain + shift).requires_grad_()
            output = observer(x)
            seen += [output, lib.autograd.grad(output.sum(), x), observer.calculate_qparams()]
        restored.load_state_dict(observer.state_dict())
        state = {k: v for k, v in restored.state_dict().items() if k != "histogram"}
        return seen, state, list(observer.state_dict()), restored.calculate_qparams()

    compare(program)


@pytest.mark.parametrize("batches", [[[1, 1]], [[1, 1], [3, 2]], [[1, mytorch.inf, 2], [-1.3, 5]]])
def test_histograms_of_constant_and_infinite_values(batches):
    def program(lib):
        observer = lib.ao.quantization.HistogramObserver(bins=8)
        for batch in batches:
            observer(lib.tensor(batch, dtype=lib.float32))
        return observer.state_dict(), observer.calculate_qparams()

    compare(program)


def test_switches_apply_to_a_whole_model():
    model, x = mytorch.nn.Sequential(quantization.default_fake_quant()), mytorch.randn(9)
    rounded = model(x)
    model.apply(quantization.disable_observer)(x * 50)
    assert model(x).equal(rounded) and not rounded.equal(x)
    assert model.apply(quantization.disable_fake_quant)(x).equal(x)


def test_bad_settings_are_refused():
    q = quantization
    with pytest.raises(ValueError, match="instance"):
        q.QConfig(q.MinMaxObserver(), q.MinMaxObserver)
    with pytest.raises(NotImplementedError, match="per_channel_affine"):
        q.MinMaxObserver(qscheme=mytorch.per_channel_affine)
    with pytest.raises(AssertionError, match="from 1 to 9"):
        q.MinMaxObserver(quant_min=1, quant_max=9)
    with pytest.raises(AssertionError, match="tflite"):
        q.get_default_qconfig("tflite")
    with pytest.warns(UserWarning, match="must run observer"):
        assert [value.item() for value in q.HistogramObserver().calculate_qparams()] == [1, 0]
