"""Everything that the generator knows about csrc."""

import re
from collections import defaultdict
from pathlib import Path

from .declarations import Declaration, read_declarations
from .source import CFunction, Source


class Project:
    def __init__(self, csrc: Path) -> None:
        files = sorted(path for path in csrc.rglob("*") if path.suffix in (".c", ".h"))
        self.sources = [
            Source(path.relative_to(csrc).as_posix(), path.read_text("utf-8")) for path in files
        ]
        self.declarations = [d for source in self.sources for d in read_declarations(source)]
        self.by_file: dict[str, list[Declaration]] = defaultdict(list)
        self.overloads: dict[str, list[Declaration]] = defaultdict(list)
        self.operators: dict[str, Declaration] = {}
        for declaration in self.declarations:
            self._register(declaration)
        self.shared_helpers: dict[str, CFunction] = {}
        self.type_headers: dict[str, str] = {}
        for source in self.sources:
            if source.path.endswith(".h"):
                self._read_header(source)

    def _register(self, declaration: Declaration) -> None:
        self.by_file[declaration.source.path].append(declaration)
        if declaration.kind == "property":
            return
        if other := self.operators.get(declaration.c_name):
            raise declaration.error(f"already declared at {other.where}; add an overload name")
        self.operators[declaration.c_name] = declaration
        if declaration.kind == "op":
            self.overloads[declaration.name].append(declaration)

    def _read_header(self, source: Source) -> None:
        if source.path.startswith(("ops/", "core/", "tensor/")):
            self.shared_helpers.update(source.functions)
        if source.path.startswith(("core/", "cpu/", "math/scalar/")):
            for name in re.findall(r"^(?:\}|typedef .*) (\w+);", source.text, re.M):
                self.type_headers[name] = source.path

    def helper(self, source: Source, name: str) -> CFunction | None:
        """A C function that a formula in `source` may call."""
        return source.functions.get(name) or self.shared_helpers.get(name)
