"""Enters every module `mytorch.x` in `sys.modules` as `torch.x` too."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from mytorch import _not_yet

from . import naming


def _share(name: str) -> None:
    module = sys.modules[name.removeprefix("my")] = sys.modules[name]
    naming.rename_members(module)


class _SharingLoader(SourceFileLoader):
    """Shares a module as soon as it loads.

    A later import under the other name would set it on its parent again, where a function of the
    same name, such as `weight_norm`, may have taken its place.
    """

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _share(self.name)


class _AliasLoader:
    """Swaps the empty module that the import system made for mytorch's own."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module(name := f"my{module.__name__}")
        _share(name)

    def get_code(self, name: str) -> Any:
        """For `-m torch.distributed.run`."""
        spec: Any = importlib.util.find_spec(f"my{name}")
        return spec.loader.get_code(spec.name)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith("mytorch."):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin and type(spec.loader) is SourceFileLoader:
                spec.loader = _SharingLoader(name, spec.origin)
            return spec
        if name != "torch" and not name.startswith("torch."):
            return None
        if f"my{name}" in sys.modules or importlib.util.find_spec(f"my{name}"):
            return ModuleSpec(name, _AliasLoader())  # type: ignore[arg-type]
        # A probe by `importlib.util.find_spec` expects None. An import can be told why.
        if sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            raise ModuleNotFoundError(
                f"No module named '{name}': {_not_yet.lacks(name)}", name=name
            )
        return None


def start() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in list(sys.modules):
        if name.partition(".")[0] == "mytorch":
            _share(name)
