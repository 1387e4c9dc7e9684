"""Under `fullgraph=True`, numbers read from tensors, on which the program may not branch."""

from collections.abc import Callable
from typing import Any

from mytorch import _C

from ._replace import replace_leaves

_ARITHMETIC = "add sub mul truediv floordiv mod pow".split()


def _refuse_branch(by_comparing: bool = False) -> None:
    if session := _C._compile.current_session():
        session.decided(by_comparing)


def _subclass(base: type) -> type:
    def computing(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args: guarded(method(*args))

    def deciding(method: Callable[..., Any]) -> Callable[..., Any]:
        def decide(*args: Any) -> Any:
            answer = method(*args)
            if answer is not NotImplemented:
                _refuse_branch(by_comparing=len(args) == 2)
            return answer

        return decide

    computed = ["neg", "abs", *_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC)]
    members = {
        "__slots__": (),
        "__hash__": base.__hash__,
        "__reduce__": lambda self: (base, (base(self),)),
        **{f"__{name}__": computing(getattr(base, f"__{name}__")) for name in computed},
        **{
            f"__{name}__": deciding(getattr(base, f"__{name}__"))
            for name in "bool lt le gt ge eq ne".split()
        },
    }
    return type(base.__name__, (base,), members)


_GUARDED = {base: _subclass(base) for base in (int, float)}
_PLAIN = {guard: base for base, guard in _GUARDED.items()}


def guarded(value: Any) -> Any:
    if type(value) is list:
        return [guarded(item) for item in value]
    if type(value) is bool:
        _refuse_branch()
    guard = _GUARDED.get(type(value))
    return guard(value) if guard and _C._compile.current_session() else value


def plain(value: Any) -> Any:
    return replace_leaves(value, lambda leaf: _PLAIN[type(leaf)](leaf), _PLAIN.__contains__)
