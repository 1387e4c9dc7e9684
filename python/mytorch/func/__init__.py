# mypy: implicit-reexport
"""Derivatives as transforms of functions. They nest, and take and return nested containers."""

from typing import TYPE_CHECKING
from typing import NoReturn as _NoReturn

from mytorch import _not_yet

from ._derivatives import grad, grad_and_value, jvp, vjp
from ._jacobians import hessian, jacfwd, jacrev
from ._modules import functional_call, stack_module_state

__all__ = [
    "functional_call",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stack_module_state",
    "vjp",
]

if not TYPE_CHECKING:  # a type checker would accept any name

    def __getattr__(name: str) -> _NoReturn:
        raise _not_yet.attribute_error(__name__, name)
