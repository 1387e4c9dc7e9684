"""`help()` shows a signature and a description for every public name."""

import importlib
import inspect
import pkgutil
import re

import pytest

import mytorch

pytestmark = pytest.mark.filterwarnings("ignore")
SIGNATURE = re.compile(r"[\w.]+\(.*\)( -> .*)?")


def public_modules(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def is_ours(value):
    return (getattr(value, "__module__", None) or "mytorch").startswith(("mytorch", "torch"))


def members(cls, theirs):
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), object)
        if name[0] == "_" or not is_ours(owner) or not hasattr(theirs, name):
            continue
        member = vars(owner)[name]
        if isinstance(member, property) or inspect.isgetsetdescriptor(member):
            yield f"{owner.__qualname__}.{name}", member
        elif inspect.isroutine(member) and callable(method := getattr(cls, name)):
            yield f"{owner.__qualname__}.{name}", method


def public_names():
    for module in public_modules(mytorch):
        try:  # what PyTorch's module lacks is a helper that happens to be in scope
            theirs = importlib.import_module(module.__name__.removeprefix("my"))
        except ImportError:
            theirs = module
        for name in dir(module):
            value = getattr(module, name) if name[0] != "_" and hasattr(theirs, name) else None
            if (inspect.isroutine(value) or inspect.isclass(value)) and is_ours(value):
                yield f"{module.__name__}.{name}", value
                if inspect.isclass(value):
                    yield from members(value, getattr(theirs, name))


def has_signature(value, lines):
    if not callable(value) or (inspect.isclass(value) and issubclass(value, BaseException)):
        return True
    try:
        return bool(inspect.signature(value))
    except (TypeError, ValueError):
        return any(map(SIGNATURE.fullmatch, lines))


def test_every_public_name_has_a_signature_and_a_description():
    names, lacking = dict(public_names()), []
    for name, value in names.items():
        text = value.__doc__ if inspect.isclass(value) else inspect.getdoc(value)
        lines = [line for line in (text or "").splitlines() if line]
        if all(map(SIGNATURE.fullmatch, lines)):
            lacking.append(f"{name} has no description")
        if not has_signature(value, lines):
            lacking.append(f"{name} has no signature")
    assert len(names) > 3000
    assert not lacking, "\n".join(lacking)


def test_an_operator_reads_as_python():
    assert mytorch.abs.__doc__.startswith(
        "abs(input: Tensor, *, out: Tensor | None = None) -> Tensor"
    )
    assert "zeros(*size: int, dtype: dtype | None = None" in mytorch.zeros.__doc__
    assert str(inspect.signature(mytorch.nn.functional.relu)) == "(input, inplace=False)"
    assert str(inspect.signature(mytorch.ones(1).unsqueeze)) == "(dim)"


def test_attributes_that_share_a_formula_keep_their_own_descriptions():
    normal = mytorch.distributions.Normal
    assert "expected value" in normal.mean.__doc__ and "greatest density" in normal.mode.__doc__
