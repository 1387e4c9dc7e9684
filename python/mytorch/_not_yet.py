"""The parts of PyTorch that mytorch does not have yet. Delete a name here when you build it.

These are absent. `_placeholders` has those that must exist, because libraries import them.
"""

import importlib
import sys
from typing import Any

NAMES = {
    "mytorch": """
        masked nested package quasirandom sparse vmap
        lobpcg sparse_coo_tensor sparse_csr_tensor
        quint4x2 quint2x4
        batch_norm_stats batch_norm_elemt batch_norm_gather_stats_with_counts
        batch_norm_backward_elemt batch_norm_backward_reduce
    """,
    "mytorch.distributed.algorithms.ddp_comm_hooks": """
        optimizer_overlap_hooks quantization_hooks
    """,
    "mytorch.distributed.optim": "PostLocalSGDOptimizer as_functional_optim",
    "mytorch.distributed.pipelining": """
        Pipe SplitPoint build_stage pipe_split pipeline ScheduleDualPipeV ScheduleInterleaved1F1B
        ScheduleInterleavedZeroBubble ScheduleLoopedBFS ScheduleZBVZeroBubble
    """,
    "mytorch.nn": "quantizable",
    "mytorch.jit": """
        CompilationUnit enable_onednn_fusion export_opnames fuser onednn_fusion_enabled
        set_fusion_strategy strict_fusion
    """,
    "mytorch.ao": "ns pruning",
    "mytorch.ao.nn": "quantizable sparse",
    "mytorch.ao.nn.quantized": "LSTM MultiheadAttention reference",
    "mytorch.ao.quantization": """
        QConfigMapping get_default_qconfig_mapping get_default_qat_qconfig_mapping backend_config
        quantize_fx quantize_pt2e quantize_jit quantize_dynamic_jit quantizer
        default_embedding_qat_qconfig default_reuse_input_qconfig
    """,
    "mytorch.nn.functional": "scaled_grouped_mm scaled_mm",
    "mytorch.func": "functionalize linearize rearrange replace_all_batch_norm_modules_ vmap",
    "mytorch.autograd": "set_multithreading_enabled",
    "mytorch.cuda": """
        MemPool use_mem_pool memory_snapshot host_memory_stats caching_allocator_alloc
        utilization memory_usage temperature power_draw clock_rate list_gpu_processes
        cudart comm profiler FloatStorage
    """,
}


class NotYetError(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` and `getattr` with a default see an absence."""


def message(feature: str) -> str:
    return f"mytorch does not have {feature} yet. docs/compatibility.md lists what it has."


def lacks(name: str) -> str:
    return f"mytorch, which is standing in for PyTorch, lacks {name}"


def attribute_error(module: str, name: str) -> AttributeError:
    """What a module's `__getattr__` raises for a name that it lacks."""
    if name in NAMES.get(module, "").split():
        # With a name but no object, Python does not suggest a similar spelling.
        return NotYetError(message(f"{module}.{name}".removeprefix("mytorch.")), name=name)
    text = f"module '{module}' has no attribute '{name}'"
    if sys.modules.get("torch") is sys.modules["mytorch"]:
        text += f": {lacks(module.removeprefix('my'))}.{name}"
    return AttributeError(text)


def find(module: str, name: str) -> Any:
    """For a module's `__getattr__`: imports a submodule, or makes a placeholder, or raises."""
    if not name.isidentifier() or name in ("__main__", "__path__", "__file__"):
        raise attribute_error(module, name)
    path = f"{module}.{name}"
    try:
        # Importing sets the attribute only the first time, and a package may have dropped it.
        return vars(sys.modules[module]).setdefault(name, importlib.import_module(path))
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
    placeholders = importlib.import_module("mytorch._placeholders")
    if name in placeholders.entries(module):
        return placeholders.attribute(module, name)
    raise attribute_error(module, name)


class _PlaceholderFinder:
    """Comes last, so it is asked only for modules that have no file."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("mytorch."):
            return None
        return importlib.import_module("mytorch._placeholders").find_spec(name)


sys.meta_path.append(_PlaceholderFinder())
