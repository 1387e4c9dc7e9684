"""Reading C source text: just enough to find declarations, bodies and signatures."""

import re
from dataclasses import dataclass
from functools import cached_property


class SourceError(Exception):
    """A mistake in a declaration. The message starts with its file and line."""


@dataclass(frozen=True)
class CParameter:
    type: str
    name: str

    def __str__(self) -> str:
        return declare(self.type, self.name)


@dataclass(frozen=True)
class CFunction:
    name: str
    returns: str
    parameters: tuple[CParameter, ...]
    path: str


FUNCTION = re.compile(
    r"^(?:(?:static|inline|INLINE|COLD) )*((?:const )?\w+ \**)\s*(\w+)\(([^(){};]*)\)\s*[{;]", re.M
)


@dataclass(frozen=True)
class Source:
    path: str  # relative to csrc
    text: str

    @property
    def stem(self) -> str:
        return self.path.rsplit(".", 1)[0]

    def line_of(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def where(self, position: int) -> str:
        return f"csrc/{self.path}:{self.line_of(position)}"

    def function_at(self, position: int) -> CFunction | None:
        match = FUNCTION.match(self.text, position)
        return self._function(match) if match else None

    @cached_property
    def functions(self) -> dict[str, CFunction]:
        return {match[2]: self._function(match) for match in FUNCTION.finditer(self.text)}

    def _function(self, match: re.Match[str]) -> CFunction:
        return CFunction(match[2], match[1].strip(), c_parameters(match[3]), self.path)

    def block_at(self, position: int) -> str:
        """The braces that open at `position`, with all between them."""
        depth = 0
        for match in re.compile(r"[{}]").finditer(self.text, position):
            depth += 1 if match[0] == "{" else -1
            if depth == 0:
                return self.text[position : match.end()]
        raise SourceError(f"{self.where(position)}: unbalanced braces")


def c_parameters(text: str) -> tuple[CParameter, ...]:
    parameters = []
    for item in re.sub(r"\bUNUSED\b", "", text).split(","):
        if match := re.fullmatch(r"(.*?[ *])(\w+)", " ".join(item.split())):
            parameters.append(CParameter(match[1].strip(), match[2]))
    return tuple(parameters)


def declare(c_type: str, name: str) -> str:
    return f"{c_type}{name}" if c_type.endswith("*") else f"{c_type} {name}"


def split_outside_brackets(text: str) -> list[str]:
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def c_string(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + escaped.replace("??", "?\\?") + '"'


def identifiers(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", text))
