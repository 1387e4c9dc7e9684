"""The command line: runs a program as `python` would, with the alias in place."""

import builtins
import io
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any, NoReturn

from . import install_as_torch

USAGE = """\
usage: python -m mytorch [script.py | -m module | -c command | -] [argument ...]

Runs a PyTorch program as it is, with `torch` meaning mytorch, in its child processes too.
With no program, says what this build has, and what it uses on this machine."""


def _refuse(problem: str) -> NoReturn:
    print(f"{USAGE.splitlines()[0]}\npython -m mytorch: {problem}", file=sys.stderr)
    sys.exit(2)


def _search_first(folder: str) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, folder)


def _run_module(name: str, alter_argv: bool = True) -> None:
    # What `python -m` calls. The public functions take `__main__` away again as they return,
    # before the program's threads and exit handlers are done with it.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def _run_script(path: str, namespace: dict[str, Any]) -> None:
    path = os.path.abspath(path)
    if pkgutil.get_importer(path) is not None:  # a folder or a zip file
        sys.path.insert(0, path)
        _run_module("__main__", alter_argv=False)
        return
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        _refuse(f"can't open file {path!r}: {error.strerror}")
    _search_first(os.path.dirname(os.path.realpath(path)))
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    exec(compile(source, path, "exec"), namespace)


def _run(first: str, rest: list[str], namespace: dict[str, Any]) -> None:
    if first[:2] in ("-m", "-c"):
        option, operand = first[:2], first[2:]
        if not operand and not rest:
            _refuse(f"argument expected for the {option} option")
        operand = operand or rest.pop(0)
        sys.argv[:] = [option, *rest]
        _search_first(os.getcwd() if option == "-m" else "")
        if option == "-m":
            _run_module(operand)
        else:
            exec(compile(operand, "<string>", "exec"), namespace)
        return
    sys.argv[:] = [first, *rest]
    if first == "-":
        _search_first("")
        namespace["__file__"] = "<stdin>"
        exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec"), namespace)
    elif first.startswith("-"):
        _refuse(f"unknown option {first}. Python's own options go before `-m mytorch`")
    else:
        _run_script(first, namespace)


def _program_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return frames


def main(arguments: list[str]) -> None:
    if not arguments:
        from mytorch.__config__ import show

        print(show().rstrip())
        return
    if arguments[0] in ("-h", "--help"):
        print(USAGE)
        return
    if sys.path[:1] == [os.getcwd()]:
        del sys.path[0]  # `python -m` put it there, for mytorch and not for the program
    install_as_torch()
    program = sys.modules["__main__"] = ModuleType("__main__")
    vars(program).update(__builtins__=builtins, __annotations__={})
    try:
        _run(arguments[0], arguments[1:], vars(program))
    except Exception as error:
        frames = _program_frames(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
