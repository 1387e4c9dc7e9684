"""Trees flatten as PyTorch's do, and come back whole."""

from collections import OrderedDict, defaultdict, deque, namedtuple

import pytest
from torch.utils import _pytree as theirs

import mytorch
from mytorch.utils import _pytree as ours

Point = namedtuple("Point", "x y")
TREE = {
    "b": [1, None, (2, [])],
    "a": Point(3, OrderedDict(z=4)),
    "c": (deque([5], 3), defaultdict(list, k="six")),
}


def test_leaves_and_paths_match_pytorch():
    def paths(lib):
        return [(lib.keystr(path), leaf) for path, leaf in lib.tree_flatten_with_path(TREE)[0]]

    assert paths(ours) == paths(theirs)
    assert repr(ours.tree_unflatten(*ours.tree_flatten(TREE))) == repr(TREE)


def test_named_results_are_containers():
    doubled = ours.tree_map_only(mytorch.Tensor, lambda t: t * 2, mytorch.arange(3).max(0))
    assert (doubled.values.item(), doubled.indices.item()) == (4, 4)


def test_mapping_over_several_trees_matches_keys():
    assert ours.tree_map(max, {"a": 1, "b": [5]}, {"b": [2], "a": 3}) == {"a": 3, "b": [5]}
    with pytest.raises(ValueError, match="mismatch"):
        ours.tree_map(max, [1, 2], (1, 2))
    with pytest.raises(ValueError, match="got 1 leaves"):
        ours.tree_unflatten([1], ours.tree_structure([1, 2]))


def test_a_class_registers_once():
    class Box:
        def __init__(self, value):
            self.value = value

    functions = (lambda box: ([box.value], None), lambda values, _: Box(*values))
    ours.register_pytree_node(Box, *functions)
    assert ours.tree_map(abs, Box([-1])).value == [1]
    with pytest.raises(ValueError, match="already registered"):
        ours.register_pytree_node(Box, *functions)
