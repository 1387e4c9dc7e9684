"""Each header of csrc/cuda/api against NVIDIA's own, by compiling assertions about it.

A header names NVIDIA's in `// header:` lines and its libraries in `// library:` lines, and holds
only typedefs, enums, numeric macros and tables of functions, all under NVIDIA's names.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from cuda.standin.build import nvidia_folders

API = Path(__file__).parents[2] / "csrc/cuda/api"
HEADERS = sorted(path.name for path in API.glob("*.h"))
PRELUDE = """
#include <stddef.h>
#define CHECK(...) _Static_assert(__VA_ARGS__, #__VA_ARGS__);
#define SAME(...) CHECK(__builtin_types_compatible_p(__VA_ARGS__))
#define QUOTED(name) #name
#define SPELT(name, text) CHECK(__builtin_strcmp(QUOTED(name), text) == 0)
"""
COMPOUND = r"(typedef\s+)?(enum|struct|union)\s*\w*\s*\{([^{}]*)\}\s*(\w*)\s*;"


def named(kind, text):
    return " ".join(re.findall(rf"^// {kind}: (.*)", text, re.MULTILINE)).split()


def code_of(text):
    return re.sub(r"//.*", "", text).replace("\\\n", " ")


def functions(text):
    """(result, symbol, parameters) for each row of the tables."""
    tables = re.findall(r"^#define \w+\(X\)(.*)", code_of(text), re.MULTILINE)
    rows = [row.strip() for table in tables for row in re.split(r"\bX\(", table)[1:]]
    return [[part.strip() for part in row[: row.rindex(")")].split(",", 2)] for row in rows]


def function_checks(result, symbol, parameters):
    base = re.sub(r"_v\d+$", "", symbol)
    yield f"SAME(__typeof__({symbol}), {result} ({parameters}))"
    # A program that calls `base` gets this very symbol, and not a newer one.
    yield f'SPELT({symbol}, "{symbol}")\n#ifdef {base}\nSPELT({base}, "{symbol}")\n#endif'


def enum_checks(body, name):
    value = "-1"
    for item in filter(None, map(str.strip, body.split(","))):
        constant, _, given = map(str.strip, item.partition("="))
        value = given or f"({value}) + 1"
        yield f"CHECK({constant} == ({value}))"
        if name:
            yield f"{name} ours_{constant} = {constant};"  # -Wenum-conversion: it is of that enum
    if name:
        yield f"CHECK(sizeof({name}) == sizeof(int))"


def struct_checks(kind, body, name):
    ours = f"ours_{name}"
    yield f"typedef {kind} {{{body}}} {ours};"
    yield f"CHECK(sizeof({ours}) == sizeof({name}) && _Alignof({ours}) == _Alignof({name}))"
    for field in re.findall(r"(\w+)\s*(?:\[\w+\])*\s*[,;]", body):
        yield f"CHECK(offsetof({ours}, {field}) == offsetof({name}, {field}))"
        yield f"SAME(__typeof__((({ours} *)0)->{field}), __typeof__((({name} *)0)->{field}))"


def checks(text):
    yield from (f"#include <{header}>" for header in named("header", text))
    yield PRELUDE
    code = code_of(text)
    for row in functions(text):
        yield from function_checks(*row)
    for name, value in re.findall(r"^#define (\w+) +(.+)", code, re.MULTILINE):
        yield f"CHECK({name} == ({value}))"
    code = re.sub(r"^#.*", "", code, flags=re.MULTILINE)
    for _, kind, body, name in re.findall(COMPOUND, code):
        yield from enum_checks(body, name) if kind == "enum" else struct_checks(kind, body, name)
    for statement in filter(None, map(str.strip, re.sub(COMPOUND, "", code).split(";"))):
        plain = re.fullmatch(r"typedef\s+([\w\s*]+?)\s*(\w+)", statement)
        assert plain, f"this cannot be checked: {statement}"
        yield f"SAME({plain[1]}, {plain[2]})"


def disagreements(text):
    folders = nvidia_folders("include")
    for header in named("header", text):
        if not any((folder / header).exists() for folder in folders):
            pytest.skip(f"NVIDIA's {header} is not installed")
    command = [*os.environ.get("CC", "cc").split(), "-std=gnu11", "-fsyntax-only", "-xc", "-"]
    flags = ["-Werror=enum-conversion", *(f"-isystem{folder}" for folder in folders)]
    result = subprocess.run(
        command + flags, input="\n".join(checks(text)), capture_output=True, text=True
    )
    return result.stderr if result.returncode else ""


@pytest.mark.parametrize("header", HEADERS)
def test_declarations_match_nvidias(header):
    text = (API / header).read_text()
    assert named("header", text), "it needs a `// header:` line"
    assert disagreements(text) == ""


@pytest.mark.parametrize("header", [name for name in HEADERS if not name.startswith("driver")])
def test_symbols_are_exported(header):
    """The driver's library comes with no wheel: its names are checked against cuda.h alone."""
    text, exported = (API / header).read_text(), set()
    for library in named("library", text):
        found = [path for folder in nvidia_folders("lib") if (path := folder / library).exists()]
        if not found:
            pytest.skip(f"{library} is not installed")
        listing = subprocess.check_output(["nm", "-D", "--defined-only", found[0]], text=True)
        exported |= {line.split()[-1].partition("@")[0] for line in listing.splitlines()}
    assert {symbol for _, symbol, _ in functions(text)} - exported == set()


@pytest.mark.parametrize(
    "right, wrong",
    [
        ("cuMemAlloc_v2,", "cuMemAlloc,"),
        ("cuInit, unsigned", "cuInit, int"),
        ("NOT_READY = 600", "NOT_READY = 601"),
        ("CUDA_SUCCESS = 0", "CU_STREAM_CAPTURE_MODE_GLOBAL = 0"),
        ("bytes[16]", "bytes[8]"),
        ("unsigned long long CUdeviceptr", "unsigned CUdeviceptr"),
    ],
)
def test_a_mistake_is_noticed(right, wrong):
    text = (API / "driver.h").read_text()
    assert right in text
    assert "error" in disagreements(text.replace(right, wrong))
