"""The parts of PyTorch that mytorch does not have yet. Delete a name here when you build it."""

NAMES = {
    "mytorch": """
        ao compile compiler distributed export futures fx hub jit library masked multiprocessing
        nested onnx ops package quantization quasirandom sparse vmap
        from_dlpack to_dlpack lobpcg sparse_coo_tensor sparse_csr_tensor
        quantize_per_tensor quantize_per_channel dequantize qint8 quint8 qint32
        batch_norm_stats batch_norm_elemt batch_norm_gather_stats_with_counts
        batch_norm_backward_elemt batch_norm_backward_reduce
    """,
    "mytorch.nn": "DataParallel SyncBatchNorm intrinsic parallel qat quantizable quantized",
    "mytorch.nn.functional": "scaled_grouped_mm scaled_mm",
    "mytorch.func": "functionalize linearize rearrange replace_all_batch_norm_modules_ vmap",
    "mytorch.autograd": "set_multithreading_enabled",
    "mytorch.cuda": """
        MemPool use_mem_pool memory_snapshot host_memory_stats caching_allocator_alloc
        utilization memory_usage temperature power_draw clock_rate list_gpu_processes
        cudart nccl comm profiler FloatStorage
    """,
}


class NotYetError(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` and `getattr` with a default see an absence."""


def message(feature: str) -> str:
    return f"mytorch does not have {feature} yet. docs/compatibility.md lists what it has."


def attribute_error(module: str, name: str) -> AttributeError:
    """What a module's `__getattr__` raises for a name that it lacks."""
    if name in NAMES[module].split():
        # With a name but no object, Python does not suggest a similar spelling.
        return NotYetError(message(f"{module}.{name}".removeprefix("mytorch.")), name=name)
    return AttributeError(f"module '{module}' has no attribute '{name}'")
