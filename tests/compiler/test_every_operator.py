"""Each row of the operator table gives eager's answer when it is compiled."""

import pytest

import mytorch
from mytorch.testing import assert_close
from ops.compare import build, tensors_in
from ops.test_operators import ROWS, invoke

pytestmark = pytest.mark.filterwarnings("ignore")


def outcome(wrap, row, case, dtype):
    args, kwargs, _ = build(mytorch, case, dtype)

    def call():
        for tensor in tensors_in([args, list(kwargs.values())]):
            if tensor.is_contiguous() and not tensor.requires_grad:
                tensor.data = tensor.clone()  # so that the argument is pending
        return invoke(mytorch, row, args, kwargs)

    try:
        results = tensors_in([wrap(call)(), args])
    except Exception as error:
        return (type(error), str(error)), []
    return [(x.shape, x.dtype, x.stride(), x.is_conj()) for x in results], results


@pytest.mark.parametrize(
    "sample", [slice(0, None, 8), pytest.param(slice(None), marks=pytest.mark.slow)], ids=str
)
def test_rows(compile, sample):
    wrong = []
    for row in ROWS[sample]:
        for case in (*row.cases, *row.errors):
            facts, values = outcome(compile, row, case, row.dtypes[0])
            expected_facts, expected = outcome(lambda call: call, row, case, row.dtypes[0])
            try:
                assert facts == expected_facts
                if "empty" not in row.name and "resize" not in row.name:
                    assert_close(values, expected, equal_nan=True)
            except AssertionError as error:
                wrong.append(f"{row.name} {case}: {error}")
    assert not wrong, "\n".join(wrong)
