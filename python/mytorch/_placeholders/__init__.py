"""PLACEHOLDERS: names that libraries import, for features that mytorch does not have yet.

Each can be imported, subclassed and given to `isinstance`. Calling one raises NotImplementedError.
A name marked `=` has a simple true answer while its feature is absent, and is in `_answers.py`.
A real module or attribute hides its entry here: delete the entry when you build it.
"""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from mytorch import _C, _not_yet

# By module, below `mytorch`. `x>module` is the same object as that module's x. Capitals make a
# class, and `*` a class derived from `nn.Module`.
NAMES = {
    "": """
        PyTorchFileReader
        =float8_e4m3fnuz =float8_e5m2fnuz =float8_e8m0fnu =float4_e2m1fn_x2
    """,
    "_C": """
        =_TensorMeta =_log_api_usage_once =_get_tracing_state =_get_accelerator
        =DispatchKey =DispatchKeySet _ExcludeDispatchKeyGuard Graph Value
    """,
    "_dynamo": "export",
    "_dynamo._trace_wrapped_higher_order_op": "TransformGetItemToIndex",
    "_higher_order_ops": "",
    "_higher_order_ops.associative_scan": "associative_scan",
    "_inductor": "",
    "_inductor.config": "",
    "_subclasses": "FakeTensor>_subclasses.fake_tensor FakeTensorMode>_subclasses.fake_tensor",
    "_subclasses.fake_tensor": "FakeTensor FakeTensorMode =is_fake",
    "distributed": "DeviceMesh>distributed.device_mesh init_device_mesh>distributed.device_mesh",
    "distributed._composable": "",
    "distributed._composable.fsdp": "fully_shard>distributed.fsdp",
    "distributed.device_mesh": "DeviceMesh init_device_mesh",
    "distributed.fsdp": """
        CPUOffloadPolicy MixedPrecisionPolicy FSDPModule fully_shard
        FullyShardedDataParallel>distributed.fsdp.fully_sharded_data_parallel
    """,
    "distributed.fsdp.fully_sharded_data_parallel": "*FullyShardedDataParallel",
    "distributed.tensor": "DTensor distribute_tensor =Partial =Placement =Replicate =Shard",
    "distributed.tensor._utils": "compute_local_shape_and_global_offset",
    "distributed.tensor.placement_types": "=Partial =Placement =Replicate =Shard =_StridedShard",
    "export": "Dim ExportedProgram export load save",
    "nn.attention.flex_attention": """
        AuxRequest BlockMask =_DEFAULT_SPARSE_BLOCK_SIZE and_masks or_masks create_block_mask
        flex_attention
    """,
    "onnx": "=is_in_onnx_export =register_custom_op_symbolic export",
    "onnx.symbolic_helper": "=parse_args",
    "onnx.symbolic_opset11": "",
    "utils._python_dispatch": "TorchDispatchMode =is_traceable_wrapper_subclass",
}
_DESCRIPTION = "A placeholder: mytorch does not have this feature yet."


def entries(module: str) -> dict[str, str]:
    """The entries of a module, given by its full name, under their plain names."""
    listed = NAMES.get(module.partition(".")[2], "").split()
    return {entry.lstrip("=*").partition(">")[0]: entry for entry in listed}


class _Absent(type):
    def __getattr__(cls, name: str) -> NoReturn:
        feature = f"{cls.__module__}.{cls.__name__}".partition(".")[2]
        raise _not_yet.NotYetError(_not_yet.message(f"{feature}.{name}"), name=name)


def _make(module: str, name: str, is_layer: bool) -> Any:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(_not_yet.message(f"{module}.{name}".removeprefix("mytorch.")))

    refuse.__doc__ = _DESCRIPTION
    if name.lstrip("_")[0].islower():
        refuse.__module__, refuse.__name__, refuse.__qualname__ = module, name, name
        return refuse
    bases = (importlib.import_module("mytorch.nn").Module,) if is_layer else ()
    return _Absent(name, bases, {"__module__": module, "__doc__": _DESCRIPTION, "__new__": refuse})


def attribute(module: str, name: str) -> Any:
    """Makes a name that `entries` lists, and sets it on its module."""
    entry = entries(module)[name]
    if entry.startswith("="):
        value = getattr(importlib.import_module("._answers", __name__), name)
    elif ">" in entry:
        value = getattr(importlib.import_module(f"mytorch.{entry.partition('>')[2]}"), name)
    else:
        value = _make(module, name, entry.startswith("*"))
    return vars(importlib.import_module(module)).setdefault(name, value)


def add_to_extension() -> None:
    """Only for the alias, since Python reads all of a module's names more slowly from then on."""
    vars(_C)["__getattr__"] = lambda name: _not_yet.find(_C.__name__, name)


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__
        vars(module).update(
            __doc__=_DESCRIPTION,
            __getattr__=lambda name: _not_yet.find(path, name),
            __dir__=lambda: sorted({*vars(module), *entries(path)}),
        )


def has_module(module: str) -> bool:
    return module.partition(".")[2] in NAMES


def find_spec(module: str) -> ModuleSpec | None:
    loader: Any = _Loader()
    return ModuleSpec(module, loader, is_package=True) if has_module(module) else None
