"""Starts MPICH without its launcher, by answering its PMI-1 requests from a store."""

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import select
import socket
import struct
from collections.abc import Callable
from pathlib import Path

from mytorch._C import _mpi

from .library import Library, environment, unless_set

_LAUNCHER_VARIABLES = ("PMI_", "PMIX_", "HYDI_", "MPI_LOCAL")
_GET_INTERFACE_ADDRESS = 0x8915


def _process_mapping(machines: list[str]) -> str:
    """Blocks of (first node, nodes, ranks on each), which tell MPICH who can share memory."""
    nodes = {machine: node for node, machine in enumerate(dict.fromkeys(machines))}
    blocks: list[list[int]] = []
    for machine, run in itertools.groupby(machines):
        node, ranks = nodes[machine], len(list(run))
        if blocks and blocks[-1][0] + blocks[-1][1] == node and blocks[-1][2] == ranks:
            blocks[-1][1] += 1
        else:
            blocks.append([node, 1, ranks])
    return f"(vector,{','.join('({},{},{})'.format(*block) for block in blocks)})"


def _interface_towards(host: str) -> str | None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
        probe.connect((host, 9))  # this only looks up the route
        ours = socket.inet_aton(probe.getsockname()[0])
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):
                request = struct.pack("256s", name.encode())
                if fcntl.ioctl(probe, _GET_INTERFACE_ADDRESS, request)[20:24] == ours:
                    return name
    return None


def has_rdma() -> bool:
    return any(Path("/sys/class/infiniband").glob("*"))


def local_settings() -> dict[str, str | None]:
    """Left alone, MPICH's transports would listen on every interface."""
    return unless_set(UCX_TLS="self,sm", FI_TCP_IFACE="lo")


def network_settings(library: Library, rdma: bool, store_host: str | None) -> dict[str, str | None]:
    """For several machines. `rdma` says that all have it, and then MPICH knows best."""
    interface = os.environ.get("GLOO_SOCKET_IFNAME")
    if rdma and not interface:
        return {}
    # MPICH shares memory within a machine itself. UCX would also try it between containers.
    settings = unless_set(UCX_TLS="^sm")
    # UCX's TCP fails on loopback, and in a network namespace that shows another's /sys.
    if "ofi" in library.module.Get_library_version():
        settings |= unless_set(MPIR_CVAR_CH4_NETMOD="ofi", FI_PROVIDER="tcp")
    if interface := interface or (store_host and _interface_towards(store_host)):
        settings |= unless_set(UCX_NET_DEVICES=interface, FI_TCP_IFACE=interface.split(",")[0])
    return settings


class _Server:
    def __init__(self, name: str, machines: list[str], gather: Callable[[str], list[str]]) -> None:
        self.gather = gather
        self.values = {"PMI_process_mapping": _process_mapping(machines)}
        self.fresh: dict[str, str] = {}
        self.fixed = {
            "init": "response_to_init pmi_version=1 pmi_subversion=1",
            "get_maxes": "maxes kvsname_max=256 keylen_max=64 vallen_max=1024",
            "get_appnum": "appnum appnum=0",
            "get_my_kvsname": f"my_kvsname kvsname={name}",
            "get_universe_size": f"universe_size size={len(machines)}",
        }

    def answer(self, line: str) -> str:
        request = dict(item.partition("=")[::2] for item in line.split())
        command = request.get("cmd", "")
        if command == "put":
            self.fresh[request["key"]] = request["value"]
            return "put_result rc=0"
        if command == "get":
            value = (self.values | self.fresh).get(request["key"])
            return "get_result rc=-1" if value is None else f"get_result rc=0 value={value}"
        if command == "barrier_in":
            for theirs in self.gather(json.dumps(self.fresh)):
                self.values |= json.loads(theirs)
            self.fresh = {}
            return "barrier_out rc=0"
        return f"{self.fixed[command]} rc=0" if command in self.fixed else f"{command} rc=-1"


def start(
    library: Library,
    name: str,
    rank: int,
    machines: list[str],
    settings: dict[str, str | None],
    gather: Callable[[str], list[str]],
    is_late: Callable[[], bool],
) -> None:
    """Runs MPI_Init. `gather` gives every rank's text, in exchange for this rank's."""
    ours, theirs = socket.socketpair()
    # Neither end is ever closed, for MPICH would then abort the process.
    link, server, unread = ours.detach(), _Server(name, machines, gather), b""
    variables: dict[str, str | None] = {
        name: None for name in os.environ if name.startswith(_LAUNCHER_VARIABLES)
    }
    variables |= {"PMI_FD": str(theirs.detach()), "PMI_RANK": str(rank)}
    variables |= {"PMI_SIZE": str(len(machines)), "MPIR_CVAR_PMI_VERSION": "1"}
    requests = select.poll()
    requests.register(link, select.POLLIN)
    with environment(variables | settings):
        level = library.module.THREAD_MULTIPLE
        job = library.start_call("Init_thread", 0, 0, level, ctypes.c_int())
        while not _mpi.wait(job, 0) and not is_late():
            if requests.poll(2):
                *lines, unread = (unread + os.read(link, 1 << 16)).split(b"\n")
                for line in lines:
                    os.write(link, f"cmd={server.answer(line.decode())}\n".encode())
    library.finish_call("Init_thread", job, 0)
