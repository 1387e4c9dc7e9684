"""Files name classes and functions as `torch.*`. Here they live under `mytorch.*`."""

import importlib
import sys
from types import BuiltinFunctionType, FunctionType
from typing import Any

import mytorch
from mytorch import _C
from mytorch._alias.naming import own_name

# What pickles refer to by name.
NAMED = (type, FunctionType, BuiltinFunctionType)
CONSTANTS = (_C.dtype, _C.layout, _C.memory_format, _C.qscheme)

# Where PyTorch's files name a module that is arranged otherwise here.
_MOVED = {
    "torch._C._nn": "torch.nn.functional",
    **dict.fromkeys(("torch._linalg_utils", "torch._lowrank", "torch._tensor_str"), "torch"),
    **{f"torch._higher_order_ops.{name}": "torch" for name in ("cond", "while_loop")},
    "torch.functional": "torch",
    **{
        f"torch.{device}.amp.{module}": f"torch.{device}.amp"
        for device in ("cpu", "cuda")
        for module in ("autocast_mode", "grad_scaler")
    },
}
_RENAMED = {
    ("torch", "_sym_sqrt"): "sym_sqrt",
    ("torch._linalg_utils", "_symeig"): "symeig",
    ("torch._C._nn", "log_sigmoid"): "logsigmoid",
    ("torch.nn.functional", "_threshold"): "threshold",
}


def is_ours(module: str) -> bool:
    return own_name(module).partition(".")[0] == "mytorch"


def is_pytorchs(module: str) -> bool:
    return module.partition(".")[0] == "torch"


def stored_module(module: str, name: str) -> str:
    """The module under which PyTorch has what is `name` in our `module`."""
    module = own_name(module)
    exported = vars(mytorch).get(name)
    if isinstance(exported, FunctionType) and exported.__module__ == module:
        return "torch"
    # A class from a private file goes by the public module that exports it.
    parts = module.split(".")
    for depth, part in enumerate(parts):
        parent = sys.modules.get(".".join(parts[:depth]))
        if part.startswith("_") and vars(parent).get(name) is getattr(sys.modules[module], name, 0):
            return ".".join(["torch", *parts[1:depth]])
    return module.removeprefix("my")


def find(module: str, name: str) -> Any:
    """What a file means by a name in `torch` or one of its modules."""
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):
        return mytorch
    if (module, name) == ("torch.torch_version", "TorchVersion"):
        return type(mytorch.__version__)
    try:
        found: Any = importlib.import_module("my" + _MOVED.get(module, module))
        for part in _RENAMED.get((module, name), name).split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError) as error:
        raise NotImplementedError(f"the file needs {module}.{name}, which mytorch lacks") from error
    return found
