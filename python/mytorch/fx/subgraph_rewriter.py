"""Replacing each occurrence of one small program in a graph with another."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import mytorch

from ._naming import fetch
from ._symbolic_trace import symbolic_trace
from .graph_module import GraphModule, _assign_attr
from .node import Node, map_aggregate

__all__ = ["Match", "replace_pattern"]

Pairs = dict[Node, Any]  # from the pattern's nodes to the graph's, or to constants


class Match(NamedTuple):
    """One place where a pattern was found, with the graph's node for each of its own."""

    anchor: Node
    nodes_map: Pairs


def _leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_aggregate(value, found.append)
    return found


def _same_tensor(a: Any, b: Any) -> bool:
    both = isinstance(a, mytorch.Tensor) and isinstance(b, mytorch.Tensor)
    return both and (a.dtype, a.device) == (b.dtype, b.device) and a.equal(b)


def _same_step(wanted: Node, node: Any) -> bool:
    if not isinstance(node, Node) or node.op != wanted.op:
        return False
    if node.op == "get_attr" and wanted.target.startswith("_tensor_constant"):
        return _same_tensor(*(fetch(n.graph.owning_module, n.target) for n in (wanted, node)))
    return bool(node.target == wanted.target)


def _unify(wanted: Any, found: Any, pairs: Pairs) -> bool:
    """Whether an argument in the pattern fits one in the graph. It extends `pairs`."""
    if isinstance(wanted, Node):
        if wanted in pairs:
            return bool(pairs[wanted] == found)
        pairs[wanted] = found
        return wanted.op == "placeholder" or (
            _same_step(wanted, found)
            and _unify((wanted.args, wanted.kwargs), (found.args, found.kwargs), pairs)
        )
    if type(wanted) is not type(found):
        return False
    if isinstance(wanted, slice):
        wanted, found = ((each.start, each.stop, each.step) for each in (wanted, found))
    if isinstance(wanted, dict):
        same_keys = wanted.keys() == found.keys()
        return same_keys and all(_unify(wanted[key], found[key], pairs) for key in wanted)
    if isinstance(wanted, (tuple, list)):
        return len(wanted) == len(found) and all(_unify(*two, pairs) for two in zip(wanted, found))
    return bool(wanted == found)


def _occurrences(results: list[Node], nodes: list[Node], pairs: Pairs) -> Iterator[Pairs]:
    if not results:
        yield pairs
        return
    for node in nodes:
        if _unify(results[0], node, extended := dict(pairs)):
            yield from _occurrences(results[1:], nodes, extended)


def _steps(pairs: Pairs) -> list[Node]:
    return [node for wanted, node in pairs.items() if wanted.op != "placeholder"]


def _insertion_point(gm: GraphModule, pairs: Pairs, results: list[Node]) -> Node | None:
    """Where the replacement can stand: after all its inputs, and before all users of its results.

    None if there is no such place, or if other nodes use the values inside the occurrence.
    """
    steps, outputs = _steps(pairs), {pairs[result] for result in results}
    inside = set(steps)
    inputs = {n for n in _leaves(list(pairs.values())) if isinstance(n, Node)} - inside
    private = (n for n in inside - outputs if n.op != "get_attr")
    if len(inside) != len(steps) or any(node.users.keys() - inside for node in private):
        return None
    if any(w.op == "placeholder" and inside & {*_leaves(n)} for w, n in pairs.items()):
        return None
    users = {user for node in outputs for user in node.users} - inside
    for node in gm.graph.nodes:
        outputs.discard(node)
        if node in users or not outputs:
            return None if inputs else node
        inputs.discard(node)
    return None


def _share_attributes(source: GraphModule, gm: GraphModule) -> None:
    """Gives `gm` what the replacement reads. A name that both have means `gm`'s, but constants."""
    for node in source.graph.nodes:
        if node.op in ("get_attr", "call_module"):
            value = fetch(source, node.target)
            while node.target.startswith("_tensor_constant") and hasattr(gm, node.target):
                node.target += "_"
            try:
                fetch(gm, node.target)
            except AttributeError:
                _assign_attr(value, gm, node.target)


def replace_pattern(gm: GraphModule, pattern: Any, replacement: Any) -> list[Match]:
    """Rewrites `gm`. The two functions or modules have the same inputs and number of results.

    Occurrences match by data flow. Of those that overlap, the first is replaced.
    """
    wanted, substitute = symbolic_trace(pattern), symbolic_trace(replacement)
    inputs, new_inputs = (m.graph.find_nodes(op="placeholder") for m in (wanted, substitute))
    results, new_results = (_leaves(m.graph.output_node().args) for m in (wanted, substitute))
    if (len(inputs), len(results)) != (len(new_inputs), len(new_results)):
        raise ValueError(
            f"the pattern has {len(inputs)} inputs and {len(results)} results, but the "
            f"replacement has {len(new_inputs)} and {len(new_results)}"
        )
    if unused := [n for n in wanted.graph.nodes if not n.users and n.op != "output"]:
        raise ValueError(f"the pattern must not contain dead code, but nothing uses {unused}")
    if not all(isinstance(n, Node) and n.op != "placeholder" for n in results):
        raise ValueError(f"the pattern must compute each of its results, but returns {results}")

    matches: list[Match] = []
    # The search is lazy, so each occurrence sees the inputs that earlier replacements gave it.
    originals = list(gm.graph.nodes)
    untouched = set(originals)
    for pairs in _occurrences(results, originals, {}):
        steps = _steps(pairs)
        place = _insertion_point(gm, pairs, results) if untouched.issuperset(steps) else None
        if place is None:
            continue
        if not matches:
            _share_attributes(substitute, gm)
        with gm.graph.inserting_before(place):
            given = {new: pairs[old] for old, new in zip(inputs, new_inputs)}
            made = _leaves(gm.graph.graph_copy(substitute.graph, given))
        for result, value in zip(results, made):
            pairs[result].replace_all_uses_with(value)
        for node in (pairs[n] for n in reversed(wanted.graph.nodes) if n in pairs):
            if node in steps and node in untouched and not node.users:
                gm.graph.erase_node(node)
                untouched.remove(node)
        matches.append(Match(pairs[results[0]], pairs))
    gm.recompile()
    return matches
