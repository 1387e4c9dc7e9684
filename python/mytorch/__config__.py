"""Describes this build, for bug reports and benchmarks."""

import os

import mytorch

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OMP_WAIT_POLICY", "GOMP_SPINCOUNT")


def _listing(title: str, facts: dict[str, object]) -> str:
    return "".join([f"{title}\n", *(f"  - {name}: {fact}\n" for name, fact in facts.items())])


def show() -> str:
    """The version, the compiler, the instruction set, and the libraries in use."""
    info = mytorch._C._build_info()
    return _listing(
        f"mytorch {mytorch._own_version} built with:",
        {
            "Compiler": info["compiler"],
            "CPU capability usage": mytorch._C._get_cpu_capability(),
            "Threads": f"{mytorch.get_num_threads()} (OpenMP {info['OpenMP']})",
            "oneDNN": info["oneDNN"] or "absent, so convolution goes through matmul",
            "OpenBLAS": info["OpenBLAS"] or "absent, so float64 and complex use a plain matmul",
        },
    )


def parallel_info() -> str:
    """The thread counts, and the environment variables that affect them."""
    return _listing(
        "mytorch runs on one OpenMP thread pool:",
        {
            "get_num_threads()": mytorch.get_num_threads(),
            "get_num_interop_threads()": mytorch.get_num_interop_threads(),
            "Usable cores": len(os.sched_getaffinity(0)),
            **{name: os.environ.get(name, "[not set]") for name in _THREAD_VARIABLES},
        },
    )
