"""The named tuples that operators such as `max` return. Pickles look for them here."""

from typing import TYPE_CHECKING, Any

from mytorch import _C

if TYPE_CHECKING:
    from mytorch._C._results import *  # noqa: F403

globals().update({cls.__name__: cls for cls in _C._return_types()})


def _describe(result: Any) -> str:
    fields = ",\n".join(f"{name}={item!r}" for name, item in zip(result.__match_args__, result))
    return f"torch.return_types.{type(result).__name__}(\n{fields})"
