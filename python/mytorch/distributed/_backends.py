"""The names of the backends. `gloo` and `mpi` both mean MPI."""

import os
from typing import Any

import mytorch
from mytorch import _not_yet
from mytorch._C import _cuda


class Backend(str):
    """`Backend("GLOO")` is the plain string "gloo"."""

    UNDEFINED, GLOO, NCCL, MPI, UCC, XCCL = "undefined", "gloo", "nccl", "mpi", "ucc", "xccl"
    backend_list = [UNDEFINED, GLOO, NCCL, MPI]
    default_device_backend_map = {"cpu": GLOO, "cuda": NCCL}
    backend_capability = {GLOO: ["cpu", "cuda"], NCCL: ["cuda"], MPI: ["cpu", "cuda"]}

    def __new__(cls, name: str) -> Any:
        if not isinstance(name, str):
            raise ValueError(f"Backend constructor parameter must be string-ish, not {name!r}")
        return name.lower()

    @classmethod
    def register_backend(cls, name: str, *args: Any, **kwargs: Any) -> None:
        """Raises: there are no backends of third parties."""
        raise NotImplementedError(_not_yet.message("distributed.Backend.register_backend"))


class BackendConfig:
    """The backend of each kind of device, from a name or from "cpu:gloo,cuda:nccl"."""

    def __init__(self, backend: str) -> None:
        name = Backend(backend)
        if name == Backend.UNDEFINED:
            name = "cpu:gloo,cuda:nccl" if mytorch.cuda.is_available() else "cpu:gloo"
        if name in Backend.backend_capability:
            pairs = [(device, name) for device in Backend.backend_capability[name]]
        else:
            pairs = [pair.strip().partition(":")[::2] for pair in name.split(",")]
        self.device_backend_map = dict(pairs)
        if len(self.device_backend_map) < len(pairs) or not all(
            device in Backend.backend_capability.get(chosen, ()) for device, chosen in pairs
        ):
            raise ValueError(
                f"Invalid backend: {backend!r}. There are 'gloo' and 'mpi', which both mean MPI, "
                "'nccl', and one for each device, as in 'cpu:gloo,cuda:nccl'"
            )

    def get_device_backend_map(self) -> dict[str, str]:
        """The backend's name for each type of device."""
        return self.device_backend_map

    def __repr__(self) -> str:
        return ",".join(map(":".join, self.device_backend_map.items()))


def is_available() -> bool:
    """True even without the extra, so that a job fails with advice and does not run unjoined."""
    return True


def is_mpi_available() -> bool:
    """Whether the `distributed` extra is installed."""
    from ._mpi.library import is_installed

    return is_installed()


def is_gloo_available() -> bool:
    """The same as `is_mpi_available`, since `gloo` means MPI."""
    return is_mpi_available()


def is_nccl_available() -> bool:
    """Whether there is a GPU, and NCCL's library loads."""
    try:
        return mytorch.cuda.is_available() and _cuda.nccl_version() > 0
    except RuntimeError:
        return False


def is_ucc_available() -> bool:
    """Always False."""
    return False


def is_xccl_available() -> bool:
    """Always False."""
    return False


def is_backend_available(backend: str) -> bool:
    """Whether what that backend needs is installed."""
    try:
        names = BackendConfig(backend).device_backend_map.values()
    except ValueError:
        return False
    return all(is_nccl_available() if name == "nccl" else is_mpi_available() for name in names)


def get_default_backend_for_device(device: Any) -> str:
    """`gloo` for the CPU, and `nccl` for CUDA."""
    kind = mytorch.device(device).type
    if kind not in Backend.default_device_backend_map:
        raise ValueError(f"Default backend not registered for device : {device}")
    return Backend.default_device_backend_map[kind]


def is_torchelastic_launched() -> bool:
    """Whether `distributed.run` started this process."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    """This process's place on its machine, as its launcher gave it."""
    for name in ("LOCAL_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"):
        if name in os.environ:
            return int(os.environ[name])
    if fallback_rank is None:
        raise RuntimeError("LOCAL_RANK is not in the environment, and no fallback_rank was given")
    return int(fallback_rank)
