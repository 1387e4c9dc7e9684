"""Embeds the sources that NVRTC compiles, each program with the headers that it reaches."""

import hashlib
import re
from pathlib import Path

from .source import SourceError, c_string

_INCLUDE = re.compile(r'^#include ["<](.*)[">]', re.M)
_HOST_ONLY = re.compile(r"^#ifndef __cplusplus\n.*?^#endif // __cplusplus\n", re.M | re.S)
_STANDARD = ("math.h", "stdbool.h", "stddef.h", "stdint.h", "string.h")


class _Headers:
    def __init__(self, csrc: Path) -> None:
        self.csrc = csrc
        self.texts: dict[str, str] = {}

    def text(self, name: str) -> str:
        if name not in self.texts:
            path = self.csrc / name
            if name in _STANDARD:
                self.texts[name] = '#include "cuda/kernels/standard.cuh"\n'
            elif path.is_file():
                self.texts[name] = _without_host_code(path.read_text("utf-8"))
            else:
                raise SourceError(f"device code cannot include '{name}'")
        return self.texts[name]

    def reached_from(self, text: str) -> list[str]:
        found: set[str] = set()
        waiting = _INCLUDE.findall(text)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += _INCLUDE.findall(self.text(name))
        return sorted(found)


def _without_host_code(text: str) -> str:
    """Blank lines take its place, so that the compiler's line numbers stay right."""
    return _HOST_ONLY.sub(lambda match: "\n" * match[0].count("\n"), text)


def sources_file(csrc: Path, generated: dict[str, str]) -> str:
    folder = csrc / "cuda/kernels"
    written = {path.stem: path.read_text("utf-8") for path in folder.glob("*.cu")}
    programs = dict(sorted({**written, **generated}.items()))
    headers = _Headers(csrc)
    reached = {name: headers.reached_from(text) for name, text in programs.items()}
    headers.reached_from('#include "cuda/kernels/fused.cuh"')  # for sources written at run time
    numbers = {name: i for i, name in enumerate(sorted(headers.texts))}
    parts = ['#include "cuda/sources.h"\n', "const DeviceHeader device_headers[] = {"]
    parts += [f'    {{"{name}", {c_string(headers.text(name))}}},' for name in numbers]

    def entry(name: str, text: str, included: list[str]) -> str:
        whole = "\0".join([text, *map(headers.text, included)])
        digest = hashlib.sha256(whole.encode()).hexdigest()[:24]
        used = ", ".join(str(numbers[header]) for header in included)
        return (
            f'{{"{name}", "{digest}", {len(included)}, (const uint16_t[]){{{used}}},\n'
            f"     {c_string(text)}}}"
        )

    parts += ["};\n", f"const DeviceProgram all_device_headers = {entry('', '', [*numbers])};\n"]
    parts.append("const DeviceProgram device_programs[] = {")
    parts += [f"    {entry(name, text, reached[name])}," for name, text in programs.items()]
    return "\n".join([*parts, "};", f"const int device_program_count = {len(programs)};\n"])
