"""Programs as graphs: trace a module, edit its graph, and run the result as Python."""

from . import graph, graph_module, immutable_collections, interpreter, node, passes, proxy
from ._codegen import CodeGen
from ._leaves import wrap
from ._symbolic_trace import PH, Tracer, symbolic_trace
from .graph import Graph
from .graph_module import GraphModule
from .interpreter import Interpreter, Transformer
from .node import Node, has_side_effect, map_arg
from .proxy import Proxy
from .subgraph_rewriter import replace_pattern

__all__ = [
    "PH",
    "CodeGen",
    "Graph",
    "GraphModule",
    "Interpreter",
    "Node",
    "Proxy",
    "Tracer",
    "Transformer",
    "has_side_effect",
    "map_arg",
    "replace_pattern",
    "symbolic_trace",
    "wrap",
]
