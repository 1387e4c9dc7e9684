"""The command line, which is torchrun's."""

import argparse
import math
import os
import signal
import sys
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import mytorch

from .job import Job, Logs, Meeting

_RUN_PATH = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
_STREAMS = "0 (none), 1 (stdout), 2 (stderr) or 3 (both), or by local rank, as in 0:1,1:3"

# Each has its names, its default and its help. A default of False makes a switch.
_OPTIONS: list[tuple[str, Any, str]] = [
    ("--nnodes", "1:1", "the number of nodes, or MIN:MAX"),
    ("--nproc-per-node", "1", "ranks on this node: a number, cpu, gpu or auto"),
    ("--standalone", False, "one node, on a free port of the loopback interface"),
    ("--node-rank", 0, "this node's number, for the static backend"),
    ("--master-addr", "127.0.0.1", "the address of node 0, for the static backend"),
    ("--master-port", None, "its port: by default 29500, or a free one for a single node"),
    ("--rdzv-backend", "static", "static, or c10d, which numbers the nodes as they arrive"),
    ("--rdzv-endpoint", "", "HOST[:PORT] of the node that serves the store"),
    ("--rdzv-id", "none", "the job's name, the same on every node"),
    ("--rdzv-conf", "", "KEY=VALUE,... such as join_timeout=600"),
    ("--local-addr", None, "this node's address; with c10d, node 0's becomes MASTER_ADDR"),
    ("--max-restarts", 0, "how often all ranks are started again after a failure"),
    ("--monitor-interval", 0.1, "seconds between looks at the other nodes"),
    ("--shutdown-timeout", 30.0, "seconds that a rank has between a signal and SIGKILL"),
    ("--signals-to-handle", "SIGTERM,SIGINT,SIGHUP,SIGQUIT", "signals that are passed on"),
    ("--start-method", "spawn", "ranks are always new processes"),
    ("--role", "default", "a name for this node's ranks"),
    ("-m --module", False, "the script is a module, as for python -m"),
    ("--no-python", False, "the script is a program of its own"),
    ("--run-path", False, "run the script by runpy.run_path"),
    ("--log-dir", None, "the folder for logs"),
    ("-r --redirects", "0", f"streams that go to log files: {_STREAMS}"),
    ("-t --tee", "0", "streams that go to log files and to the console"),
    ("--local-ranks-filter", "", "the local ranks that reach the console, as in 0,2"),
]
_REFUSED = """
    --event-log-handler --duplicate-stdout-filters --duplicate-stderr-filters --logs-specs
    --numa-binding --virtual-local-rank
""".split()
_SETTINGS = {
    "join_timeout": 600.0,
    "last_call_timeout": 30.0,
    "read_timeout": 60.0,
    "keep_alive_interval": 5.0,
    "keep_alive_max_attempt": 3.0,
}


def _truth(name: str, text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "0", "false", "no"):
        raise ValueError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("1", "true", "yes")


class Parser(argparse.ArgumentParser):
    """Takes `_` for `-` in an option, and never reads the script's arguments as its own."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, description="Starts the ranks of a distributed job on this node.")
        self._switches = ["-h", "--help"]
        for names, default, text in _OPTIONS:
            self.add_option(names, default, text)
        self.add_argument("training_script", help="what each rank runs")
        self.add_argument("training_script_args", nargs=argparse.REMAINDER).required = False

    def add_option(self, names: str, default: Any, text: str) -> None:
        """PET_NNODES, for one, gives the default of --nnodes."""
        variable = "PET_" + names.rpartition("--")[2].replace("-", "_").upper()
        preset = os.environ.get(variable)
        if default is False:
            self._switches += names.split()
            default = bool(preset) and _truth(variable, preset or "")
            self.add_argument(*names.split(), action="store_true", default=default, help=text)
        else:
            kind = str if default is None else type(default)
            self.add_argument(*names.split(), type=kind, default=preset or default, help=text)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        rest, own = list(sys.argv[1:] if args is None else args), []
        while rest and rest[0].startswith("-"):
            name, equals, value = rest.pop(0).partition("=")
            if name == "--":
                break
            name = name.replace("_", "-")
            if name in _REFUSED:
                self.error(f"mytorch does not have {name}")
            own.append(name + equals + value)
            is_whole = equals or (len(name) > 2 and not name.startswith("--"))
            if rest and not is_whole and not any(each.startswith(name) for each in self._switches):
                own.append(rest.pop(0))
        parsed, unknown = super().parse_known_args(own + rest[:1], namespace)
        parsed.training_script_args += rest[1:]
        return parsed, unknown


def _integer(name: str, text: Any, least: int, most: float = math.inf) -> int:
    try:
        if least <= int(text) <= most:
            return int(text)
    except ValueError:
        pass
    span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    raise ValueError(f"{name} must be an integer {span}, not {text!r}")


def _positive(name: str, text: Any, may_be_zero: bool = False) -> float:
    try:
        if 0 <= float(text) < 1e9 and (may_be_zero or float(text)):
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{name} must be a positive number, not {text!r}")


def _local_ranks(text: str) -> int:
    if text in ("gpu", "auto") and mytorch.cuda.is_available():
        return mytorch.cuda.device_count()
    if text == "gpu":
        raise ValueError("--nproc-per-node=gpu needs a GPU, and CUDA is not available")
    if text in ("cpu", "auto"):
        return len(os.sched_getaffinity(0))
    return _integer("--nproc-per-node, unless it is cpu, gpu or auto,", text, 1)


def _address(args: argparse.Namespace, is_static: bool, nodes: int) -> tuple[str, int]:
    if args.standalone:
        return args.local_addr or "127.0.0.1", 0
    port = 29400 if not is_static else 29500 if nodes > 1 else 0
    if args.master_port is not None:
        port = _integer("--master-port", args.master_port, 0, 65535)
    host = args.master_addr
    if args.rdzv_endpoint:
        try:
            endpoint = urlsplit(f"//{args.rdzv_endpoint.strip()}")
            host, port = endpoint.hostname, port if endpoint.port is None else endpoint.port
        except ValueError:
            host = None
    if not host:
        given = args.rdzv_endpoint or args.master_addr
        raise ValueError(f"the store's address must be HOST or HOST:PORT, not {given!r}")
    if port == 0 and nodes > 1:
        raise ValueError("several nodes cannot meet on port 0: name a port")
    return host, port


def _meeting(args: argparse.Namespace) -> Meeting:
    least, _, most = str(args.nnodes).partition(":")
    min_nodes = _integer("--nnodes", least, 1)
    max_nodes = _integer("the maximum of --nnodes", most or least, min_nodes)
    if args.rdzv_backend not in ("static", "c10d"):
        raise ValueError(f"--rdzv-backend must be static or c10d, not {args.rdzv_backend!r}")
    is_static = args.rdzv_backend == "static"
    if args.standalone and max_nodes > 1:
        raise ValueError(f"--standalone is for one node, and --nnodes is {args.nnodes}")
    if is_static and min_nodes != max_nodes:
        raise ValueError(f"--nnodes={args.nnodes} needs --rdzv-backend=c10d")
    node_rank = _integer("--node-rank", args.node_rank, 0, max_nodes - 1) if is_static else None
    is_host = node_rank == 0 if is_static else None
    settings = dict(_SETTINGS)
    for entry in filter(str.strip, args.rdzv_conf.split(",")):
        key, _, value = map(str.strip, entry.partition("="))
        key = "join_timeout" if key == "timeout" else key
        if key == "is_host" and not is_static:
            is_host = _truth(key, value)
        elif key in settings:
            settings[key] = _positive(key, value, may_be_zero=key == "last_call_timeout")
        else:
            known = ", ".join(_SETTINGS)
            raise ValueError(f"--rdzv-conf has no {key!r}. It has {known} and, for c10d, is_host")
    run_id = str(uuid.uuid4()) if args.standalone and args.rdzv_id == "none" else args.rdzv_id
    host, port = _address(args, is_static, max_nodes)
    nodes = (min_nodes, max_nodes, node_rank)
    return Meeting(run_id, host, port, *nodes, is_host, args.local_addr, *settings.values())


def _streams(name: str, text: str, ranks: int) -> list[int]:
    if ":" not in text:
        return [_integer(name, text, 0, 3)] * ranks
    chosen = [0] * ranks
    for entry in text.split(","):
        rank, _, streams = entry.partition(":")
        chosen[_integer(f"a rank in {name}", rank, 0, ranks - 1)] = _integer(name, streams, 0, 3)
    return chosen


def _logs(args: argparse.Namespace, ranks: int) -> Logs:
    listed = filter(str.strip, args.local_ranks_filter.split(","))
    shown = {_integer("--local-ranks-filter", each, 0) for each in listed}
    return Logs(
        args.log_dir,
        _streams("--redirects", str(args.redirects), ranks),
        _streams("--tee", str(args.tee), ranks),
        [not shown or rank in shown for rank in range(ranks)],
    )


def _signals(names: Sequence[str]) -> list[signal.Signals]:
    for name in names:
        if name not in signal.Signals.__members__ or name in ("SIGKILL", "SIGSTOP", "SIGCHLD"):
            raise ValueError(f"--signals-to-handle cannot take {name!r}")
    return [signal.Signals[name] for name in names]


def _commands(args: argparse.Namespace, ranks: int) -> list[list[str]]:
    if args.module + args.no_python + args.run_path > 1:
        raise ValueError("--module, --no-python and --run-path exclude each other")
    python = [] if args.no_python else [os.environ.get("PYTHON_EXEC", sys.executable), "-u"]
    python += ["-m"] if args.module else ["-c", _RUN_PATH] if args.run_path else []
    arguments = list(map(str, args.training_script_args))
    if not getattr(args, "use_env", True):
        arguments.insert(0, "--local-rank=${local_rank}")
    return [
        [*python, args.training_script]
        + [each.replace("${local_rank}", str(rank)) for each in arguments]
        for rank in range(ranks)
    ]


def job_from(args: argparse.Namespace) -> Job:
    """Raises ValueError for a value that makes no sense."""
    if args.start_method != "spawn":
        raise ValueError(f"--start-method must be spawn, not {args.start_method!r}")
    ranks = _local_ranks(str(args.nproc_per_node))
    return Job(
        name=args.training_script,
        commands=_commands(args, ranks),
        role=args.role,
        max_restarts=_integer("--max-restarts", args.max_restarts, 0),
        monitor_seconds=_positive("--monitor-interval", args.monitor_interval),
        shutdown_seconds=_positive("--shutdown-timeout", args.shutdown_timeout, may_be_zero=True),
        signals=_signals(args.signals_to_handle.replace(",", " ").split()),
        meeting=_meeting(args),
        logs=_logs(args, ranks),
    )
