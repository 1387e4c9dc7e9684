"""The module paths from before `ao`, such as `mytorch.quantization` and `mytorch.nn.quantized`."""

import importlib
import sys


def forward(older: str, current: str, children: str = "") -> None:
    """Gives the module `older` the names and the submodules of `current`."""
    package = importlib.import_module(current)
    for child in children.split():
        sys.modules[f"{older}.{child}"] = importlib.import_module(f"{current}.{child}")
    vars(sys.modules[older]).update(
        __path__=[],
        __all__=[name for name in vars(package) if not name.startswith("_")],
        __getattr__=lambda name: getattr(package, name),
        __dir__=lambda: dir(package),
    )
