"""Calls of compiled functions, and what happens in them when the program needs a value."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import mytorch
from mytorch import _C, Tensor
from mytorch._dynamo import config, exc

from . import _opaque, _traits, _unknown
from ._cache import Backend, Cache, default_cache, stance
from ._uses import Use, use_at

_call_in_session = _C._compile.call_in_session
current_session = _C._compile.current_session

_PACKAGE = os.path.dirname(mytorch.__file__) + os.sep
_FUSABLE = frozenset("clone _to_copy sum mean amax amin var std".split())
_CONVERSIONS = ("__int__", "__float__", "__index__")


class Break(NamedTuple):
    reason: str
    user_stack: list[traceback.FrameSummary]


def configure() -> None:
    _traits.configure(default_cache, _FUSABLE, config.least_fused_elements)


def _program_frame() -> tuple[FrameType | None, bool]:
    """The innermost frame outside mytorch, and whether it made the call itself."""
    frame: FrameType | None = sys._getframe(1)
    direct = True
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        direct &= frame.f_code.co_filename.startswith(_PACKAGE + "compiler")
        frame = frame.f_back
    return frame, direct


class Session:
    """How one compiled function runs. csrc/ops/deferral calls `broken`, `read` and `array`."""

    def __init__(
        self, backend: Backend | None, fullgraph: bool, dynamic: bool | None, limit: int | None
    ) -> None:
        """None stands for the default backend."""
        self.cache = None if backend is None else Cache(backend, dynamic, limit)
        self.fullgraph = fullgraph
        self.breaks: list[Break] | None = None  # `explain` collects them
        self.made_arrays = False

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        outer = current_session()
        if outer is not None and (outer.fullgraph or not self.fullgraph):
            return function(*args, **kwargs)  # it becomes part of the caller's graph
        if config.disable or stance.name == "force_eager":
            return function(*args, **kwargs)
        cache = stance.backend or (outer or self).cache
        result = _call_in_session(self, cache, function, args, kwargs)
        if self.fullgraph:
            result = _unknown.plain(result)
        if self.made_arrays:
            from . import _numpy

            holder, result = [result], None
            _numpy.restore_arrays(holder)
            return holder[0]
        return result

    def note_break(self, reason: str) -> None:
        frame, _ = _program_frame()
        if (self.fullgraph or self.breaks is not None) and not _is_opaque(frame):
            stack = traceback.extract_stack(frame, limit=1)
            if self.breaks is not None:
                self.breaks.append(Break(reason, list(stack)))
            if self.fullgraph:
                raise exc.Unsupported(
                    f"{reason}. That is a graph break, which fullgraph=True forbids.\n"
                    f"{''.join(stack.format())}"
                )

    def minded_read(self) -> Use | None:
        """Assertions, and mytorch's own checks of values, are not the program's control flow."""
        if not self.fullgraph and self.breaks is None:
            return None
        frame, direct = _program_frame()
        if not frame or not direct or _is_opaque(frame):
            return None
        use = use_at(frame.f_code, frame.f_lasti)
        return None if use.is_assertion else use

    def decided(self, by_comparing: bool) -> None:
        """A number from `item()` has given a truth value. `max` and the like may compare them."""
        if (use := self.minded_read()) and not (by_comparing and use.is_call):
            self.note_break("Data-dependent branching: control flow needs a value from item()")

    def broken(self, cause: str) -> None:
        if cause in _traits.disallowed:
            self.note_break(f"{cause} was given to disallow_in_graph")
        elif (use := self.minded_read()) and (use.steers or cause not in _CONVERSIONS):
            self.note_break("Data-dependent branching: control flow needs a tensor's value")

    def read(self, name: str, value: Any) -> Any:
        """Python may compute with a tensor's value. Under `fullgraph` it may not branch on it."""
        if not self.minded_read():
            return value
        if not self.fullgraph or name not in ("item", "tolist"):
            self.note_break(f"Data-dependent value: {name}() needs a tensor's data")
            return value
        return _unknown.guarded(value)

    def captures_array(self, tensor: Tensor) -> bool:
        """A stand-in is not quite an array, so there is none where it could gain nothing."""
        whole_graphs = self.fullgraph or self.cache or stance.backend
        return bool(whole_graphs) or tensor.numel() >= config.least_fused_elements

    def array(self, tensor: Tensor, force: int) -> Any:
        """A stand-in for `tensor.numpy()`, or None if it must be a real array."""
        frame, direct = _program_frame()
        if not (config.trace_numpy and direct and self.captures_array(tensor)) or _is_opaque(frame):
            return None
        from . import _numpy

        self.made_arrays = True
        return _numpy.stand_in(tensor, bool(force))


def _is_opaque(frame: FrameType | None) -> bool:
    return _opaque.is_in_opaque_call(frame, Session.call.__code__)


def wrap(session: Session, function: Callable[..., Any]) -> Callable[..., Any]:
    call = session.call

    def compiled(*args: Any, **kwargs: Any) -> Any:
        return call(function, args, kwargs)

    functools.update_wrapper(compiled, function, updated=())
    if hasattr(function, "__code__"):
        vars(compiled).update(vars(function), __wrapped__=function)
    vars(compiled)["_torchdynamo_orig_callable"] = function
    return compiled


def call_eagerly(function: Callable[..., Any], args: Any, kwargs: Any, reason: str) -> Any:
    session = current_session()
    if session is None:
        return function(*args, **kwargs)
    session.note_break(reason)
    if session.made_arrays:
        from . import _numpy

        args, kwargs = _numpy.real_arrays((args, kwargs))
    return _call_in_session(None, None, function, args, kwargs)


config.on_change = configure
configure()
