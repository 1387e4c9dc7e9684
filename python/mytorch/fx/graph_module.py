"""A module whose `forward` is generated from a graph."""

import linecache
import textwrap
from typing import Any, NoReturn

from mytorch import Tensor, _not_yet
from mytorch.nn import Module, Parameter

from ._naming import fetch
from .graph import Graph, PythonCode

__all__ = ["GraphModule"]

_USER_PRESERVED_ATTRIBUTES_KEY = "_user_preserved_attributes"


class _CodeOnlyModule(Module):
    """A module with the given fields, from which a GraphModule can be rebuilt."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__()
        self.__dict__ = body


def _owner_of(root: Module, path: str) -> tuple[Any, str]:
    """The module that holds the path's last step, and that step. Missing modules are added."""
    *steps, name = path.split(".")
    for step in steps:
        if getattr(root, step, None) is None:
            root.add_module(step, Module())
        root = getattr(root, step)
    return root, name


def _assign_attr(value: Any, to_module: Module, target: str, persistent: bool = True) -> None:
    owner, name = _owner_of(to_module, target)
    if getattr(owner, name, None) is value and value is not None:
        return
    if isinstance(value, Tensor) and not isinstance(value, Parameter):
        owner.register_buffer(name, value, persistent)  # so that it follows `to()`
    else:
        setattr(owner, name, value)


def _copy_attr(from_module: Module, to_module: Module, target: str) -> None:
    """Makes `to_module` share the attribute at a dotted path."""
    path, _, name = target.rpartition(".")
    source = fetch(from_module, path) if path else from_module
    persistent = name not in getattr(source, "_non_persistent_buffers_set", ())
    _assign_attr(getattr(source, name), to_module, target, persistent)


def _blank(cls: type["GraphModule"], name: str) -> "GraphModule":
    """Pickles name this."""
    module = GraphModule.__new__(cls)
    type(module).__name__ = name
    return module


class GraphModule(Module):
    """Shares with `root`, a module or a dict of dotted paths, whatever the graph reads or calls.

    Call `recompile` after editing `graph`.
    """

    _declared_class: type

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # Each instance has a class of its own, to hold its `forward` and its name.
        declared = vars(cls).get("_declared_class", cls)
        members = {"_declared_class": declared, "__module__": declared.__module__}
        own: Any = type(declared.__name__, (declared,), members)
        return object.__new__(own)

    def __init__(
        self, root: Module | dict[str, Any], graph: Graph, class_name: str = "GraphModule"
    ) -> None:
        super().__init__()
        if not isinstance(root, (Module, dict)):
            raise RuntimeError(f"Unsupported type {type(root).__name__} passed for root!")
        type(self).__name__ = class_name
        targets = [node.target for node in graph.nodes if node.op in ("get_attr", "call_module")]
        if isinstance(root, Module):
            self.training = root.training
            for target in targets:
                _copy_attr(root, self, target)
        else:
            for target in sorted(targets, key=lambda path: path.count(".")):  # parents first
                if target not in root:
                    raise RuntimeError(f"the graph uses {target!r}, which root does not provide")
                _assign_attr(root[target], self, target)
        self.graph = graph
        self.meta: dict[str, Any] = {}

    @property
    def graph(self) -> Graph:
        """The graph. Assigning one recompiles; after editing it, call `recompile`."""
        return self._graph

    @graph.setter
    def graph(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"Expected a Graph instance, but got {type(graph).__name__}")
        self._graph = graph
        graph.owning_module = self
        self.recompile()

    @property
    def code(self) -> str:
        """The source of `forward`, as of the last `recompile`."""
        return self._code

    def recompile(self) -> PythonCode:
        """Writes `forward` again from the graph."""
        code = self._graph.python_code("self")
        filename = f"<fx {hash(code.src) & 0xFFFFFFFFFFFF:x}>"
        namespace = dict(code.globals)
        exec(compile(code.src, filename, "exec"), namespace)
        # Lets tracebacks and `inspect` show the source.
        linecache.cache[filename] = (len(code.src), None, code.src.splitlines(True), filename)
        type(self).forward = namespace["forward"]
        self._code = code.src
        return code

    def add_submodule(self, target: str, m: Module) -> bool:
        """Adds `m` at a dotted path. False if something on the way is not a module."""
        owner: Any = self
        for step in target.split(".")[:-1]:
            owner = getattr(owner, step, None)
            if not isinstance(owner, (Module, type(None))):
                return False
        owner, name = _owner_of(self, target)
        owner.add_module(name, m)
        return True

    def delete_submodule(self, target: str) -> bool:
        """False if there is no module at the path."""
        path, _, name = target.rpartition(".")
        try:
            self.get_submodule(target)
        except AttributeError:
            return False
        delattr(self.get_submodule(path), name)
        return True

    def delete_all_unused_submodules(self) -> None:
        """Drops the submodules that no node calls or reads from."""
        used = {f"{n.target}." for n in self.graph.nodes if n.op in ("get_attr", "call_module")}
        for path, _ in list(self.named_modules(remove_duplicate=False))[1:]:
            prefix = f"{path}."
            if not any(each.startswith(prefix) or prefix.startswith(each) for each in used):
                self.delete_submodule(path)

    def print_readable(self, print_output: bool = True) -> str:
        """The source of this module and of the GraphModules inside it."""
        parts = [self._graph.python_code("self", verbose=True).src]
        parts += [m.print_readable(False) for m in self.children() if isinstance(m, GraphModule)]
        body = textwrap.indent("\n".join(parts), "    ")
        text = f"class {type(self).__name__}(torch.nn.Module):\n{body}"
        if print_output:
            print(text)
        return text

    def to_folder(self, folder: Any, module_name: str = "FxModule") -> NoReturn:
        """Not available."""
        raise NotImplementedError(_not_yet.message("fx.GraphModule.to_folder"))

    def __str__(self) -> str:
        return f"{self!r}\n\n{self._code}"

    def __reduce__(self) -> Any:
        return _blank, (self._declared_class, type(self).__name__), self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._graph.owning_module is None:  # a shallow copy leaves it to the original
            self._graph.owning_module = self
        self.recompile()
