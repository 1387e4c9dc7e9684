"""Finds the kernels in csrc/cpu, and writes the back-end table, launchers and ISA dispatch."""

import re
from dataclasses import dataclass

from .pointwise import ISAS
from .project import Project
from .source import CParameter, SourceError, c_parameters, declare, identifiers

_DEFINITION = re.compile(
    r"^(?:(KERNEL|EXCLUSIVE_KERNEL)\(|ROUTINE\(([^,]+),)\s*(\w+),([^)]*)\)\s*\{", re.M
)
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

    def prototype(self, name: str) -> str:
        return f"{declare(self.returns, name)}({', '.join(map(str, self.parameters)) or 'void'})"

    @property
    def launcher_prototype(self) -> str:
        parameters = [declare(_TENSOR_TYPES.get(p.type, p.type), p.name) for p in self.parameters]
        return f"bool run_{self.name}({', '.join(parameters)})"


def find_kernels(project: Project) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    for source in project.sources:
        if not source.path.startswith("cpu/") or not source.path.endswith(".c"):
            continue
        for match in _DEFINITION.finditer(source.text):
            macro, returns, name, parameters = match.groups()
            if name in kernels:
                raise SourceError(f"{source.where(match.start())}: a second kernel named {name}")
            kernels[name] = Kernel(
                name,
                (returns or "Status").strip(),
                c_parameters(parameters),
                launched=macro is not None,
                exclusive=macro == "EXCLUSIVE_KERNEL",
                per_isa=source.path.startswith("cpu/vector/"),
            )
    return kernels


def includes_for(project: Project, prototypes: str) -> str:
    """The headers that define the types in these prototypes."""
    known = project.type_headers
    headers = {known[name] for name in identifiers(prototypes) if name in known}
    return "".join(f'#include "{header}"\n' for header in sorted(headers))


def _launcher(kernel: Kernel) -> str:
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
    exclusive = str(kernel.exclusive).lower()
    return (
        f"{kernel.launcher_prototype} {{\n"
        "    Launch launch_;\n"
        f"    const LaunchGroup groups_[] = {{{', '.join(groups)}}};\n"
        f'    LaunchState state_ = launch_begin(&launch_, "{kernel.name}", groups_, {len(groups)}, {exclusive});\n'
        "    if (state_ != LAUNCH_READY)\n"
        "        return state_ == LAUNCH_SKIPPED;\n"
        f"    Status status_ = backends[launch_.device]->{kernel.name}({', '.join(arguments)});\n"
        f'    return launch_end(&launch_, "{kernel.name}", status_);\n}}\n'
    )


def backend_file(project: Project, kernels: dict[str, Kernel]) -> str:
    launched = [kernel for kernel in kernels.values() if kernel.launched]
    fields = "".join(f"    {k.prototype(f'(*{k.name})')};\n" for k in launched)
    return "\n".join(
        [
            '#include "tensor/launch.h"\n' + includes_for(project, fields),
            f"// A device is a table of kernels.\ntypedef struct {{\n{fields}}} Backend;\n",
            *(f"{k.prototype(f'cpu_{k.name}')};" for k in launched),
            "\nstatic const Backend cpu_backend = {",
            *(f"    .{k.name} = cpu_{k.name}," for k in launched),
            "};\n",
            "static const Backend *const backends[DEVICE_TYPE_COUNT] = {[DEVICE_CPU] = &cpu_backend};\n",
            *map(_launcher, launched),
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
