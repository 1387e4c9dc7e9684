"""Writes a kernel's source for NVRTC, around the bodies that the single operators compile.

Without reductions a thread takes a few points. With them a block takes some rows, and each sweep
computes again what it needs of the sweeps before, from inputs that are in the cache by then.
"""

import hashlib
import math
import re
from typing import Any

import mytorch
from mytorch import _C

from .layout import WARP, Fold, Layout
from .lowering import MAX, MIN, SUM, Buffer, Pointwise, Window
from .values import Value, Values

THREADS, POINTS_PER_THREAD = 256, 4
PIECE_OF_ROW, BAND_ROWS = 4096, 32
FAULT_SLOTS = 4  # as FUSED_FAULTS

_FOLDS = {SUM: "Sum", MAX: "Largest", MIN: "Smallest"}


def _type(dtype: mytorch.dtype) -> str:
    return str(dtype).rpartition(".")[2]


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *_indented(lines), "}"]


def _is_on_host(buffer: Buffer) -> bool:
    return buffer.device is None or buffer.device.type == "cpu"


def _coordinates(index: str, names: list[str], sizes: list[int]) -> list[str]:
    return [
        f"const Index {name} = {index} / {math.prod(sizes[:i])} % {size};"
        for i, (name, size) in enumerate(zip(names, sizes))
    ]


class _Writer:
    def __init__(self, layout: Layout, results: list[Buffer]) -> None:
        self.sizes, folds = [*layout.sizes], layout.folds.values()
        columns, rows, *outer = self.sizes
        self.unit_columns = columns if Fold.WHOLE in folds else min(columns, PIECE_OF_ROW)
        if Fold.ACROSS in folds and Fold.WHOLE not in folds:
            self.unit_columns = min(columns, THREADS)
        self.unit_rows = BAND_ROWS if Fold.ACROSS in folds else 1
        self.pieces = -(-columns // self.unit_columns), -(-rows // self.unit_rows)
        self.values = Values(layout, results, self.pieces, on_cpu=False)
        self.names = {value: f"v{i}" for i, value in enumerate(self.values.values)}
        self.includes: dict[str, None] = {}
        self.functions: dict[str, str] = {}
        self.faults: list[str] = []
        self.schedule = self.values.sweeps(lambda value: True)
        if folds:
            self.threads = min(THREADS, -(-self.unit_columns // (2 * WARP)) * WARP)
            self.blocks = math.prod([*self.pieces, *outer])
            self.body = self._by_rows()
        else:
            self.threads = THREADS
            self.blocks = -(-math.prod(self.sizes) // (THREADS * POINTS_PER_THREAD))
            self.body = self._by_points()

    def text(self) -> str:
        reach = max(
            window.offset + sum(size * step for size, step in zip(self.sizes, window.strides))
            for windows in self.values.layout.windows.values()
            for window in windows
        )
        fits = max(reach, math.prod(self.sizes)) < 1 << 31
        setup = [f"typedef {'uint32_t' if fits else 'uint64_t'} Index;"]
        for buffer, slot in self.values.slots.items():
            name = _type(buffer.dtype)
            if _is_on_host(buffer):
                setup.append(f"const {name} t{slot} = slot_as<{name}>(a, {slot});")
            else:
                name = name if buffer in self.values.outputs else f"const {name}"
                setup.append(f"{name} *__restrict__ t{slot} = slot_as<{name} *>(a, {slot});")
        setup.append(f"bool faults[{len(self.faults) + 1}] = {{}};")
        reports = [
            f"if (faults[{i + 1}]) report_fault(a.fault_slot, a.fault_codes[{i}]);"
            for i in range(len(self.faults))
        ]
        kernel = _block("GLOBAL(fused, FusedArguments)", [*setup, *self.body, *reports])
        head = ['#include "cuda/kernels/fused.cuh"', *self.includes, *self.functions.values()]
        return "\n".join([*head, *kernel, ""])

    def _by_points(self) -> list[str]:
        axes = [f"i{axis}" for axis in range(len(self.sizes))]
        point = _coordinates("point", axes, self.sizes) + self._statements(self.schedule[1])
        first = f"(Index(blockIdx.x) * {POINTS_PER_THREAD} + k) * {THREADS}"
        loop = [f"const Index point = {first} + threadIdx.x;"]
        loop += _block(f"if (point < {math.prod(self.sizes)})", point)
        return ["#pragma unroll", *_block(f"for (int k = 0; k < {POINTS_PER_THREAD}; k++)", loop)]

    def _by_rows(self) -> list[str]:
        def within(axis: int, extent: int, start: str, step: int) -> str:
            end = f"i{axis} < (piece{axis} + 1) * {extent} && i{axis} < {self.sizes[axis]}"
            return f"for (Index i{axis} = piece{axis} * {extent}{start}; {end}; i{axis} += {step})"

        row = []
        for sweep, members in self.schedule.items():
            if sweep % 2 == 0:
                row += self._statements(members)
                continue
            for value in members:
                if value.kind == "fold":
                    name, start = _type(value.dtype), _FOLDS[value.detail.kind]
                    row.append(f"{name} {self.names[value]} = {start}::start<{name}>();")
            along = within(0, self.unit_columns, " + threadIdx.x", self.threads)
            row += _block(along, self._statements(members))
        names = ["piece0", "piece1", *(f"i{axis}" for axis in range(2, len(self.sizes)))]
        lines = _coordinates("blockIdx.x", names, [*self.pieces, *self.sizes[2:]])
        return lines + _block(within(1, self.unit_rows, "", 1), row)

    def _element(self, window: Window, cut: int | None = None) -> str:
        tensor = f"t{self.values.slots[window.buffer]}"
        if _is_on_host(window.buffer):
            return tensor
        terms = [
            f"{'piece' if axis == cut else 'i'}{axis} * {stride}"
            for axis, stride in enumerate(window.strides)
            if stride
        ]
        return f"{tensor}[{' + '.join([*terms, str(window.offset)])}]"

    def _function(self, work: Pointwise) -> str:
        """Each body gets a namespace, as all have one name."""
        space = f"{work.program.replace('/', '_')}_{_type(work.common)}"
        if space not in self.functions:
            text = _C._device_source(work.program)
            self.includes |= dict.fromkeys(re.findall(r'^#include "math/.*', text, re.M))
            body = text.partition(f"#ifdef T0_IS_{_type(work.common)}\n")[2].partition("\n#endif")[
                0
            ]
            parameters = [
                f"{'bool' if work.masks >> i & 1 else _type(work.common)} input{i}"
                for i in range(len(work.has_dims))
            ]
            parameters += [f"{_type(work.common)} number{i}" for i in range(len(work.scalars))]
            self.functions[space] = (
                f"namespace {space} {{\n{body}\n"
                f"INLINE auto call({', '.join(parameters)}, bool *fault) "
                "{ return COMPUTE(fault); }\n"
                "#undef COMPUTE\n}"
            )
        return f"{space}::call"

    def _call(self, work: Pointwise, inputs: list[str]) -> str:
        if work.fault and work.fault not in self.faults:
            self.faults.append(work.fault)
        fault = self.faults.index(work.fault) + 1 if work.fault else 0
        numbers = [f"convert<{_type(work.common)}>(t{self.values.slots[b]})" for b in work.scalars]
        return f"{self._function(work)}({', '.join([*inputs, *numbers])}, &faults[{fault}])"

    def _statements(self, members: list[Value]) -> list[str]:
        return [self._statement(value) for value in members]

    def _statement(self, value: Value) -> str:
        name, detail, target = self.names[value], value.detail, value.target
        inputs = [self.names[source] for source in value.inputs]
        if value.kind == "fold":
            return f"{name} = {_FOLDS[detail.kind]}()({name}, {inputs[0]});"
        if target and value.kind == "across":
            total, fold = self._element(target, cut=1), _FOLDS[detail.kind]
            return f"{total} = i1 % {BAND_ROWS} ? {fold}()({total}, {inputs[0]}) : {inputs[0]};"
        if target:
            element = self._element(target, 0 if target.buffer in self.values.partials else None)
            return f"{'if (threadIdx.x == 0) ' * value.per_row}{element} = {inputs[0]};"
        if value.kind == "load":
            expression = self._element(detail)
        elif value.kind == "apply":
            expression = self._call(detail, inputs)
        elif value.kind == "finish":
            expression = f"block_reduce({inputs[0]}, {_FOLDS[value.inputs[0].detail.kind]}())"
            if detail and detail.divisor != 1:
                expression = f"{expression} / {_type(value.dtype)}({detail.divisor!r})"
            if detail and detail.root:
                expression = f"mt_sqrt({expression})"
        else:
            expression = inputs[0]
        return f"const auto {name} = convert<{_type(value.dtype)}>({expression});"


def plan_for_cuda(layout: Layout, results: list[Buffer]) -> tuple[Values, tuple[Any, ...]]:
    writer = _Writer(layout, results)
    text = writer.text()
    name = f"fused_{hashlib.sha256(text.encode()).hexdigest()[:32]}"
    faults = (*writer.faults, *[None] * (FAULT_SLOTS - len(writer.faults)))
    return writer.values, (name, text, writer.blocks, writer.threads, faults)
