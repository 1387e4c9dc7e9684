"""Running a graph node by node, on values or on proxies."""

import copy
from typing import Any

from mytorch import nn

from ._naming import fetch
from ._symbolic_trace import Tracer
from .graph import Graph
from .graph_module import GraphModule
from .node import Argument, Node, map_aggregate, map_arg
from .proxy import Proxy

__all__ = ["Interpreter", "Transformer"]

Args = tuple[Any, ...]
Kwargs = dict[str, Any]


class Interpreter:
    """Calls `run_node` for each node, which calls the method named by the node's `op`."""

    def __init__(
        self, module: nn.Module, garbage_collect_values: bool = True, graph: Graph | None = None
    ) -> None:
        self.module = module
        self.graph = module.graph if graph is None else graph
        self.submodules = dict(module.named_modules())
        self.garbage_collect_values = garbage_collect_values
        self.env: dict[Node, Any] = {}

    def run(
        self,
        *args: Any,
        initial_env: dict[Node, Any] | None = None,
        enable_io_processing: bool = True,
    ) -> Any:
        """The graph's result. The nodes in `initial_env` have those values, and do not run."""
        self.env = {} if initial_env is None else initial_env
        self.args_iter = iter(self.graph.process_inputs(*args) if enable_io_processing else args)
        last_user = {used: node for node in self.graph.nodes for used in node._input_nodes}
        for node in self.graph.nodes:
            if node not in self.env:
                self.env[node] = self._run_and_explain(node)
            if node.op == "output":
                result = self.env[node]
                return self.graph.process_outputs(result) if enable_io_processing else result
            for used in node._input_nodes if self.garbage_collect_values else ():
                if last_user.get(used) is node:
                    del self.env[used]
        return None

    def boxed_run(self, args_list: list[Any]) -> Any:
        """Empties the list, so that each argument is freed after its last use."""
        inputs = self.graph.find_nodes(op="placeholder")
        if len(inputs) != len(args_list):
            raise RuntimeError(f"boxed_run expected {len(inputs)} arguments, got {len(args_list)}")
        env = dict(zip(inputs, args_list))
        args_list.clear()
        return self.run(initial_env=env)

    def _run_and_explain(self, node: Node) -> Any:
        try:
            return self.run_node(node)
        except Exception as error:
            notes = getattr(error, "__notes__", [])
            vars(error)["__notes__"] = [*notes, f"While executing {node.format_node()}"]
            raise

    def run_node(self, n: Node) -> Any:
        """Runs one node, through the method that is named after its kind."""
        return getattr(self, n.op)(n.target, *self.fetch_args_kwargs_from_env(n))

    def placeholder(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        """Gives the next input, or the parameter's default."""
        if target.startswith("*"):
            return {} if target.startswith("**") else tuple(self.args_iter)
        for value in self.args_iter:
            return value
        if not args:
            raise RuntimeError(f"Expected positional argument for parameter {target}")
        return args[0]

    def get_attr(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        """Gives the attribute that a `get_attr` node names."""
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: Args, kwargs: Kwargs) -> Any:
        """Calls a free function with the node's values."""
        return target(*args, **kwargs)

    def call_method(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        """Calls the method of this name on the first argument."""
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        """Calls the submodule of this dotted name."""
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        """Gives the result of the whole graph."""
        return args[0]

    def fetch_attr(self, target: str) -> Any:
        """The module's attribute of this dotted name."""
        try:
            return fetch(self.module, target)
        except AttributeError as error:
            raise RuntimeError(f"Node referenced nonexistent target {target}") from error

    def fetch_args_kwargs_from_env(self, n: Node) -> tuple[Args, Kwargs]:
        """The node's arguments, with values in place of nodes."""
        return self.map_nodes_to_values(n.args, n), self.map_nodes_to_values(n.kwargs, n)

    def map_nodes_to_values(self, args: Argument, n: Node) -> Argument:
        """The structure with each node replaced by its computed value."""

        def value_of(used: Node) -> Any:
            if used not in self.env:
                raise RuntimeError(f"Node {n} referenced nonexistent value {used}: run lint()")
            return self.env[used]

        return map_arg(args, value_of)


class Transformer(Interpreter):
    """An interpreter on proxies: what its methods do becomes the graph of a new module."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.new_graph = Graph()
        self.new_graph.set_codegen(copy.copy(module.graph._codegen))
        self.tracer = Tracer()
        self.tracer.graph = self.new_graph
        self.tracer._adopt(module)

    def run_node(self, n: Node) -> Any:
        result = super().run_node(n)
        if isinstance(result, Proxy) and (result.node.op, result.node.target) == (n.op, n.target):
            result.node.type = n.type
            if n.meta.get("is_wrapped"):
                result.node.meta["is_wrapped"] = True
        return result

    def placeholder(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        return self.tracer.create_proxy("placeholder", target, args, kwargs)

    def get_attr(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        return self.tracer.create_proxy("get_attr", target, args, kwargs)

    def call_function(self, target: Any, args: Args, kwargs: Kwargs) -> Any:
        return self.tracer.create_proxy("call_function", target, args, kwargs)

    def call_method(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        return self.tracer.create_proxy("call_method", target, args, kwargs)

    def call_module(self, target: str, args: Args, kwargs: Kwargs) -> Any:
        return self.tracer.create_proxy("call_module", target, args, kwargs)

    def transform(self) -> GraphModule:
        """A new module, whose graph is what the overridden methods record."""
        result = self.run(enable_io_processing=False)
        for old in self.graph.find_nodes(op="output"):
            self.new_graph.output(map_aggregate(result, self.tracer.create_arg), old.type)
        return GraphModule(self.module, self.new_graph)
