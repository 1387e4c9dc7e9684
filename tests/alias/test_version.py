import operator
import pickle

import pytest
from packaging.version import Version

from mytorch.torch_version import TorchVersion

VERSIONS = "1.13 2 2.8 2.13.dev1 2.13.0a0 2.13.0rc1 2.13 2.13.0+mytorch 2.13.0.post1 2.13.1 10.0"


@pytest.mark.parametrize(
    "compare", [operator.lt, operator.le, operator.eq, operator.ne, operator.gt]
)
def test_order_is_that_of_packaging(compare):
    for left in VERSIONS.split():
        for right in VERSIONS.split():
            expected = compare(Version(left), Version(right))
            assert compare(TorchVersion(left), right) == expected, (left, right)
            assert compare(left, TorchVersion(right)) == expected, (left, right)
            assert compare(TorchVersion(left), Version(right)) == expected, (left, right)


def test_it_compares_with_tuples_and_is_still_a_string():
    version = TorchVersion("2.13.0+mytorch")
    assert (2, 8) < version < (2, 14)
    assert version != "parrots" and version != 2
    assert {version: 1}["2.13.0+mytorch"] == 1
    assert pickle.loads(pickle.dumps(version)) >= "2.8"
