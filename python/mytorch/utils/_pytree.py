"""Nested containers as a flat list of leaves and a description of their structure."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from mytorch import _C

PyTree = Any
Context = Any
FlattenFn = Callable[[Any], tuple[Iterable[Any], Context]]
UnflattenFn = Callable[[Any, Context], Any]
IsLeaf = Callable[[Any], bool] | None
KeyPath = tuple[Any, ...]


class SequenceKey(NamedTuple):
    idx: int

    def __str__(self) -> str:
        return f"[{self.idx}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


class MappingKey(NamedTuple):
    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


class GetAttrKey(NamedTuple):
    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, owner: Any) -> Any:
        return getattr(owner, self.name)


class NodeDef(NamedTuple):
    type: Any
    flatten_fn: FlattenFn
    unflatten_fn: UnflattenFn
    flatten_with_keys_fn: FlattenFn | None


SUPPORTED_NODES: dict[Any, NodeDef] = {}


def register_pytree_node(
    cls: Any,
    flatten_fn: FlattenFn,
    unflatten_fn: UnflattenFn,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Any = None,
    from_dumpable_context: Any = None,
    flatten_with_keys_fn: FlattenFn | None = None,
) -> None:
    """Makes a class a container. The three options about text concern `treespec_dumps` alone."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as pytree node.")
    if (to_dumpable_context is None) != (from_dumpable_context is None):
        raise ValueError(
            f"{cls} needs both to_dumpable_context and from_dumpable_context, or neither"
        )
    SUPPORTED_NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def _dict_flatten(mapping: Any) -> tuple[list[Any], Context]:
    return list(mapping.values()), list(mapping)


def _dict_flatten_with_keys(mapping: Any) -> tuple[list[Any], Context]:
    return [(MappingKey(key), value) for key, value in mapping.items()], list(mapping)


def _dict_unflatten(values: Iterable[Any], keys: Context) -> dict[Any, Any]:
    return dict(zip(keys, values))


def _register(
    kind: Any, context: Callable[[Any], Context], build: UnflattenFn, keys: Any = None
) -> None:
    def flatten(node: Any) -> tuple[list[Any], Context]:
        return list(node.values() if isinstance(node, dict) else node), context(node)

    def with_keys(node: Any) -> tuple[list[Any], Context]:
        values, own = flatten(node)
        return list(zip(keys(node) if keys else map(SequenceKey, range(len(node))), values)), own

    register_pytree_node(kind, flatten, build, flatten_with_keys_fn=with_keys)


def _register_sequence(kind: type) -> None:
    _register(kind, lambda _: None, lambda values, _: kind(values))


def _mapping_keys(node: Any) -> Iterator[MappingKey]:
    return map(MappingKey, node)


for _kind in (tuple, list, _C.Size):
    _register_sequence(_kind)
_register(dict, list, _dict_unflatten, _mapping_keys)
_register(
    collections.OrderedDict,
    list,
    lambda values, keys: collections.OrderedDict(zip(keys, values)),
    _mapping_keys,
)
_register(
    collections.defaultdict,
    lambda node: [node.default_factory, list(node)],
    lambda values, own: collections.defaultdict(own[0], zip(own[1], values)),
    _mapping_keys,
)
_register(collections.deque, lambda node: node.maxlen, collections.deque)
_register(
    collections.namedtuple,
    type,
    lambda values, kind: kind(*values),
    lambda node: map(GetAttrKey, node._fields),
)


def is_namedtuple_instance(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields") and hasattr(value, "_make")


def _get_node_type(tree: Any) -> Any:
    kind = type(tree)
    if kind in SUPPORTED_NODES or not isinstance(tree, tuple):
        return kind
    if kind.__module__ == "mytorch.return_types":  # these classes are made at their first use
        _register_sequence(kind)
    return collections.namedtuple if is_namedtuple_instance(tree) else kind


def tree_is_leaf(tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    return bool(is_leaf and is_leaf(tree)) or _get_node_type(tree) not in SUPPORTED_NODES


class TreeSpec:
    """The structure of a tree. A leaf's has None for its type."""

    def __init__(self, type: Any, context: Context, children_specs: Iterable[TreeSpec]) -> None:
        self.type, self.context, self.children_specs = type, context, list(children_specs)
        self.num_children = len(self.children_specs)
        self.num_nodes: int = 1 + sum(child.num_nodes for child in self.children_specs)
        self.num_leaves: int = (type is None) + sum(
            child.num_leaves for child in self.children_specs
        )

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, *self.children_specs))

    def __repr__(self) -> str:
        if self.is_leaf():
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"

    def _build(self, leaves: Iterator[Any]) -> PyTree:
        if self.is_leaf():
            return next(leaves)
        values = [child._build(leaves) for child in self.children_specs]
        return SUPPORTED_NODES[self.type].unflatten_fn(values, self.context)

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(f"got {len(leaves)} leaves for {self}, which holds {self.num_leaves}")
        return self._build(iter(leaves))

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """The parts of `tree` that stand where this structure has leaves."""
        if self.is_leaf():
            return [tree]
        if isinstance(tree, dict) and self.type in (dict, collections.OrderedDict):
            matches, values = set(tree) == set(self.context), [tree.get(k) for k in self.context]
        elif matches := _get_node_type(tree) is self.type:
            found, context = SUPPORTED_NODES[self.type].flatten_fn(tree)
            values = list(found)
            matches = len(values) == self.num_children and (
                self.type is collections.deque or context == self.context
            )
        if not matches:
            raise ValueError(f"Node mismatch: expected {self}, but got {tree_structure(tree)}")
        return [
            p
            for child, value in zip(self.children_specs, values)
            for p in child.flatten_up_to(value)
        ]


PyTreeSpec = TreeSpec


class LeafSpec(TreeSpec):
    def __init__(self) -> None:
        super().__init__(None, None, ())


_LEAF = LeafSpec()


def tree_flatten(tree: PyTree, is_leaf: IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """The leaves of nested containers in order, and the spec that rebuilds the nest."""
    leaves: list[Any] = []

    def visit(node: PyTree) -> TreeSpec:
        if tree_is_leaf(node, is_leaf):
            leaves.append(node)
            return _LEAF
        kind = _get_node_type(node)
        values, context = SUPPORTED_NODES[kind].flatten_fn(node)
        return TreeSpec(kind, context, map(visit, values))

    return leaves, visit(tree)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """The nest that the spec describes, filled with these leaves."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"Expected `treespec` to be a TreeSpec, but got {type(treespec)}")
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: IsLeaf = None) -> list[Any]:
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: IsLeaf = None) -> Iterator[Any]:
    return iter(tree_leaves(tree, is_leaf))


def tree_structure(tree: PyTree, is_leaf: IsLeaf = None) -> TreeSpec:
    return tree_flatten(tree, is_leaf)[1]


def tree_map(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    """The tree of `func` applied to each leaf, and to what stands at its place in `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def _selector(chosen: Any) -> Callable[[Any], Any]:
    """A predicate, from one or from what `isinstance` takes."""
    is_predicate = callable(chosen) and not isinstance(chosen, type)
    return chosen if is_predicate else lambda leaf: isinstance(leaf, chosen)


def tree_map_only(
    chosen: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    wanted = _selector(chosen)
    return tree_map(lambda leaf: func(leaf) if wanted(leaf) else leaf, tree, is_leaf=is_leaf)


def tree_map_only_(
    chosen: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    tree_map_only(chosen, func, tree, is_leaf)
    return tree


def tree_all(pred: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None) -> bool:
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(
    chosen: Any, /, pred: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> bool:
    return all(map(pred, filter(_selector(chosen), tree_leaves(tree, is_leaf))))


def tree_any_only(
    chosen: Any, /, pred: Callable[[Any], Any], tree: PyTree, is_leaf: IsLeaf = None
) -> bool:
    return any(map(pred, filter(_selector(chosen), tree_leaves(tree, is_leaf))))


def tree_leaves_with_path(tree: PyTree, is_leaf: IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    with_keys = SUPPORTED_NODES[_get_node_type(tree)].flatten_with_keys_fn
    if with_keys is None:
        raise ValueError(f"{type(tree)} was registered without a flatten_with_keys_fn")
    return [
        ((key, *path), leaf)
        for key, value in with_keys(tree)[0]
        for path, leaf in tree_leaves_with_path(value, is_leaf)
    ]


def tree_flatten_with_path(
    tree: PyTree, is_leaf: IsLeaf = None
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: IsLeaf = None
) -> PyTree:
    paths = iter(tree_leaves_with_path(tree, is_leaf))
    return tree_map(lambda *leaves: func(next(paths)[0], *leaves), tree, *rests, is_leaf=is_leaf)


def keystr(path: KeyPath) -> str:
    return "".join(map(str, path))


def key_get(tree: PyTree, path: KeyPath) -> Any:
    for key in path:
        tree = key.get(tree)
    return tree
