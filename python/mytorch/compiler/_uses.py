"""What a line of the program does with a tensor's value, as far as its bytecode shows.

Only `fullgraph=True` and `explain` ask. A wrong answer can give or miss an error, but no result.
"""

import dis
import functools
from collections.abc import Sequence
from types import CodeType
from typing import NamedTuple

_CHECKS = ("AssertionError", "_assert", "_check", "_check_index", "_check_value")
_KEEP_THE_VALUE = ("TO_BOOL", "UNARY_", "EXTENDED_ARG")


class Use(NamedTuple):
    is_call: bool
    is_assertion: bool  # which can only stop the program
    steers: bool  # the call's result reaches a conditional jump


@functools.lru_cache(1024)
def use_at(code: CodeType, offset: int) -> Use:
    every = [each for each in dis.get_instructions(code) if each.opname != "PRECALL"]
    at = next(i for i, each in enumerate(every) if each.offset >= offset)
    is_call = every[at].opname.startswith("CALL")
    return Use(is_call, _is_assertion(code, every, at), is_call and _steers(code, every, at))


def _is_assertion(code: CodeType, every: Sequence[dis.Instruction], at: int) -> bool:
    lines = {o: line for start, end, line in code.co_lines() for o in range(start, end, 2)}
    near = [each for each in every if lines[each.offset] == lines[every[at].offset]]
    if any(each.opcode in dis.hasname and each.argval in _CHECKS for each in near):
        return True
    return any(each.opname == "LOAD_ASSERTION_ERROR" for each in (*near, *every[at : at + 4]))


def _steers(code: CodeType, every: Sequence[dis.Instruction], at: int) -> bool:
    """Follows the value that instruction `at` leaves, through arithmetic and local variables."""
    above = 0  # on the stack
    for i, each in enumerate(every[at + 1 :], at + 1):
        name = each.opname
        if name.startswith("LOAD_") and (above or name not in ("LOAD_ATTR", "LOAD_METHOD")):
            above += dis.stack_effect(each.opcode, each.arg)
        elif name.startswith(("BINARY_", "COMPARE_OP")):
            above = max(above - 1, 0)
        elif name.startswith(_KEEP_THE_VALUE):
            continue
        elif above:
            return False
        elif name == "STORE_FAST":
            return any(_steers(code, every, load) for load in _loads(every, i))
        else:
            return ("IF_TRUE" in name or "IF_FALSE" in name) and not _is_assertion(code, every, i)
    return False


def _loads(every: Sequence[dis.Instruction], store: int) -> list[int]:
    loads = []
    for i, each in enumerate(every[store + 1 :], store + 1):
        if "_FAST" in each.opname and each.argval == every[store].argval:
            if not each.opname.startswith("LOAD"):
                break
            loads.append(i)
    return loads
