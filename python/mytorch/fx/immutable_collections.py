"""The lists and dicts in a node's arguments. Editing one in place would leave `users` wrong."""

from typing import Any, NoReturn

from mytorch.utils import _pytree


def _refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
    """Raises TypeError: assign a changed copy to the node instead."""
    raise TypeError(
        f"'{type(self).__name__}' object does not support mutation: assign a changed copy to the "
        "node's args or kwargs"
    )


class immutable_list(list[Any]):
    """A list among a node's arguments, which cannot be changed behind the graph's back."""

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> Any:
        return immutable_list, (list(self),)


class immutable_dict(dict[Any, Any]):
    """immutable_dict(items=(), /, **entries)

    A dict among a node's arguments, which cannot be changed behind the graph's back.
    """

    clear = pop = popitem = setdefault = update = _refuse
    __setitem__ = __delitem__ = __ior__ = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> Any:
        return immutable_dict, (dict(self),)


_pytree.register_pytree_node(
    immutable_list, lambda items: (list(items), None), lambda items, _: immutable_list(items)
)
_pytree.register_pytree_node(
    immutable_dict,
    lambda table: (list(table.values()), list(table)),
    lambda values, keys: immutable_dict(zip(keys, values)),
)
