"""Finds the kernels in csrc/cpu and csrc/cuda, and writes the back-end table, launchers and ISA dispatch."""

import re
from dataclasses import dataclass, replace

from .pointwise import ISAS
from .project import Project
from .source import CParameter, SourceError, c_parameters, declare, identifiers

_DEFINITION = re.compile(
    r"^(?:(KERNEL|EXCLUSIVE_KERNEL|HOST_AWARE_KERNEL)\(|ROUTINE\(([^,]+),)\s*(\w+),([^)]*)\)\s*\{",
    re.M,
)
_DEVICES = ("cpu", "cuda")
_TENSOR_TYPES = {
    "In": "Tensor *",
    "Out": "Tensor *",
    "InList": "TensorList",
    "OutList": "TensorList",
}


@dataclass(frozen=True)
class Kernel:
    name: str
    returns: str
    parameters: tuple[CParameter, ...]
    launched: bool  # False for a ROUTINE
    exclusive: bool
    per_isa: bool
    devices: tuple[str, ...]
    host_aware: bool  # on CUDA

    def prototype(self, name: str) -> str:
        return f"{declare(self.returns, name)}({', '.join(map(str, self.parameters)) or 'void'})"

    @property
    def launcher_prototype(self) -> str:
        parameters = [declare(_TENSOR_TYPES.get(p.type, p.type), p.name) for p in self.parameters]
        return f"bool run_{self.name}({', '.join(parameters)})"


def find_kernels(project: Project) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    for source in project.sources:
        device = source.path.partition("/")[0]
        if device not in _DEVICES or not source.path.endswith(".c"):
            continue
        for match in _DEFINITION.finditer(source.text):
            macro, returns, name, parameters = match.groups()
            kernel = Kernel(
                name,
                (returns or "Status").strip(),
                c_parameters(parameters),
                launched=macro is not None,
                exclusive=macro == "EXCLUSIVE_KERNEL",
                per_isa=source.path.startswith("cpu/vector/"),
                devices=(device,),
                host_aware=macro == "HOST_AWARE_KERNEL",
            )
            twin = kernels.get(name)
            kernels[name] = _paired(twin, kernel, source.where(match.start())) if twin else kernel
    return kernels


def _paired(first: Kernel, second: Kernel, where: str) -> Kernel:
    if second.devices[0] in first.devices:
        raise SourceError(f"{where}: a second kernel named {first.name}")
    if [p.type for p in first.parameters] != [p.type for p in second.parameters]:
        raise SourceError(f"{where}: expected the parameters of {first.prototype(first.name)}")
    return replace(first, devices=first.devices + second.devices, host_aware=second.host_aware)


def includes_for(project: Project, prototypes: str) -> str:
    """The headers that define the types in these prototypes."""
    known = project.type_headers
    headers = {known[name] for name in identifiers(prototypes) if name in known}
    return "".join(f'#include "{header}"\n' for header in sorted(headers))


def _flop_report(project: Project, kernel: Kernel) -> str:
    formula = project.shared_helpers.get(f"flops_of_{kernel.name}")
    if formula is None:
        return ""
    flops = f"{formula.name}({', '.join(p.name for p in formula.parameters)})"
    return f'    if (UNLIKELY(thread_state.observed))\n        TRY(observe_flops("{kernel.name}", {flops}));\n'


def _launcher(project: Project, kernel: Kernel) -> str:
    groups, arguments, offset = [], [], ["launch_.arrays"]
    for p in kernel.parameters:
        if p.type not in _TENSOR_TYPES:
            arguments.append(p.name)
            continue
        many, arrays = p.type.endswith("List"), " + ".join(offset)
        tensors = p.name if many else f"{{&{p.name}, 1}}"
        groups.append(f"{{{tensors}, {str(p.type.startswith('Out')).lower()}}}")
        arguments.append(
            f"(ArrayList){{{arrays}, {p.name}.count}}" if many else f"{p.name} ? {arrays} : NULL"
        )
        offset.append(f"max_int({p.name}.count, 0)" if many else "1")
    traits = {"EXCLUSIVE": kernel.exclusive, "HOST_AWARE": kernel.host_aware}
    traits |= {f"ON_{device.upper()}": True for device in kernel.devices}
    flags = " | ".join(f"KERNEL_{name}" for name, holds in traits.items() if holds)
    return (
        f"{kernel.launcher_prototype} {{\n{_flop_report(project, kernel)}"
        "    Launch launch_;\n"
        f"    const LaunchGroup groups_[] = {{{', '.join(groups)}}};\n"
        f'    LaunchState state_ = launch_begin(&launch_, "{kernel.name}", groups_, {len(groups)}, {flags});\n'
        "    if (state_ != LAUNCH_READY)\n"
        "        return state_ == LAUNCH_SKIPPED;\n"
        f"    Status status_ = backends[launch_.device]->{kernel.name}({', '.join(arguments)});\n"
        f'    return launch_end(&launch_, "{kernel.name}", status_);\n}}\n'
    )


def _table(device: str, kernels: list[Kernel]) -> str:
    present = [kernel for kernel in kernels if device in kernel.devices]
    prototypes = "".join(f"{k.prototype(f'{device}_{k.name}')};\n" for k in present)
    entries = "".join(f"    .{k.name} = {device}_{k.name},\n" for k in present)
    return f"{prototypes}\nstatic const Backend {device}_backend = {{\n{entries}}};\n"


def backend_file(project: Project, kernels: dict[str, Kernel]) -> str:
    launched = [kernel for kernel in kernels.values() if kernel.launched]
    fields = "".join(f"    {k.prototype(f'(*{k.name})')};\n" for k in launched)
    return "\n".join(
        [
            "".join(f'#include "tensor/{name}.h"\n' for name in ("flops", "launch", "observer")),
            includes_for(project, fields),
            f"// A device is a table of kernels.\ntypedef struct {{\n{fields}}} Backend;\n",
            *(_table(device, launched) for device in _DEVICES),
            "static const Backend *const backends[] = {[DEVICE_CPU] = &cpu_backend, [DEVICE_CUDA] = &cuda_backend};\n",
            *(_launcher(project, kernel) for kernel in launched),
        ]
    )


def isa_dispatch_file(project: Project, kernels: dict[str, Kernel]) -> str:
    parts = []
    for kernel in (kernel for kernel in kernels.values() if kernel.per_isa):
        builds = [f"cpu_{kernel.name}_{isa}" for isa in ISAS]
        call = f"builds_[cpu_isa]({', '.join(p.name for p in kernel.parameters)})"
        parts += [f"{kernel.prototype(build)};" for build in builds]
        parts.append(
            f"{kernel.prototype(f'cpu_{kernel.name}')} {{\n"
            f"    static __typeof__(cpu_{kernel.name}) *const builds_[] = {{FOR_EACH_ISA({', '.join(builds)})}};\n"
            f"    {'return ' * (kernel.returns != 'void')}{call};\n}}\n"
        )
    text = "\n".join(parts)
    return f'#include "cpu/isa.h"\n#include "cpu/kernel.h"\n{includes_for(project, text)}\n{text}'
