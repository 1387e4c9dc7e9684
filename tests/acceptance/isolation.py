"""Runs each stress case in a fresh fork of one launcher, with a time cap and a memory cap.

Where PyTorch itself falls short, a test is marked `pytorch_fails`, which applies only when
FRAMEWORK=torch. For slow or instrumented builds, STRESS_TIME_FACTOR multiplies the time caps, and
STRESS_MEMORY_GIB sets the address-space cap (default 8; 0 turns it off).
"""

import atexit
import contextlib
import faulthandler
import functools
import gc
import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import framework
from framework import load, torch

ON_PYTORCH = os.environ.get("FRAMEWORK", "mytorch") == "torch"
TIME_FACTOR = float(os.environ.get("STRESS_TIME_FACTOR", "1"))
MEMORY_GIB = float(os.environ.get("STRESS_MEMORY_GIB", "8"))

_launcher = None


def pytorch_fails(reason):
    """Expected failure on PyTorch only. Every other library has to pass."""
    return pytest.mark.xfail(ON_PYTORCH, reason=f"PyTorch 2.13: {reason}", strict=False)


def isolated(seconds=30, full_exit=False):
    """Run the test body in its own process. full_exit also checks interpreter shutdown."""

    def decorate(body):
        @functools.wraps(body)
        def run(**params):
            with tempfile.TemporaryDirectory() as folder:
                status = _launch(
                    {
                        "module": Path(body.__code__.co_filename).stem,
                        "name": body.__name__,
                        "params": params,
                        "folder": folder,
                        "seconds": seconds * TIME_FACTOR,
                        "full_exit": full_exit,
                    }
                )
                finished = Path(folder, "case.done").exists()
                log = Path(folder, "case.log").read_text(errors="replace")[-4000:]
            if status == "timeout":
                pytest.fail(
                    f"still running after {seconds * TIME_FACTOR:g} s\n{log}", pytrace=False
                )
            if status < 0:
                pytest.fail(f"killed by {signal.Signals(-status).name}\n{log}", pytrace=False)
            if status or not finished:
                pytest.fail(f"exit status {status}\n{log}", pytrace=False)

        return run

    return decorate


def _launch(request):
    global _launcher
    if _launcher is None or _launcher.poll() is not None:
        paths = [os.path.dirname(os.path.abspath(framework.__file__))]
        paths += [os.path.abspath(p) for p in sys.path]
        env = dict(
            os.environ,
            PYTHONPATH=os.pathsep.join(paths),
            PYTHONDONTWRITEBYTECODE="1",
            OMP_NUM_THREADS="2",
            OPENBLAS_NUM_THREADS="2",
            PYTHONOPTIMIZE="",
        )
        _launcher = subprocess.Popen(
            [sys.executable, os.path.abspath(__file__)],
            env=env,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        atexit.register(_launcher.communicate)
    print(json.dumps(request), file=_launcher.stdin, flush=True)
    for line in _launcher.stdout:
        if line.startswith("case-status "):
            return json.loads(line.split(" ", 1)[1])
    pytest.fail("the launcher process died", pytrace=False)


def wait_for(pid, seconds):
    """True once the child has ended, False if it runs too long. Does not reap it."""
    deadline = time.monotonic() + seconds
    while os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def _serve():
    if ON_PYTORCH:
        load("_dynamo")  # PyTorch's optimizers import this lazily, at seconds per case
    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        importlib.import_module(request["module"])
        pid = os.fork()
        if pid == 0:
            return _run_case(**request)
        ended = wait_for(pid, request["seconds"])
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)  # the case's own group: it and any worker it left
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        print("\ncase-status", json.dumps(status if ended else "timeout"), flush=True)


def _run_case(module, name, params, folder, seconds, full_exit):
    os.setsid()
    os.chdir(folder)
    log = os.open("case.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    faulthandler.enable()
    set_limit(resource.RLIMIT_CORE, 0)
    if MEMORY_GIB:
        set_limit(resource.RLIMIT_AS, int(MEMORY_GIB * 2**30))
    status = 0
    try:
        with contextlib.suppress(AttributeError):
            torch.manual_seed(0)
        getattr(sys.modules[module], name).__wrapped__(**params)
        Path(folder, "case.done").touch()
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    if status or not full_exit:
        os._exit(status)


def set_limit(which, value):
    hard = resource.getrlimit(which)[1]
    resource.setrlimit(which, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))


# These mean "missing" or "broken inside", so they never count as a clean refusal.
NOT_CLEAN = (SystemError, AttributeError, NameError, ImportError, NotImplementedError)


def attempt(call):
    """(result, None), or (None, error) if the call was refused with a clean error."""
    try:
        return call(), None
    except NOT_CLEAN:
        raise
    except Exception as error:
        return None, error


def refused(call, kinds=Exception, what="the call"):
    error = attempt(call)[1]
    assert error is not None, f"{what} was accepted"
    assert isinstance(error, kinds), f"{what} raised {error!r}"
    return error


def values(tensor):
    return np.array(tensor.detach().double().tolist(), dtype=np.float64)


def close(tensor, expected, rtol=1e-5, atol=1e-6, what=""):
    np.testing.assert_allclose(
        values(tensor), expected, rtol=rtol, atol=atol, equal_nan=False, err_msg=what
    )


def still_works():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    (x * x).sum().backward()
    assert x.grad.tolist() == [2.0, 4.0]


def on_threads(*jobs):
    """Run the jobs at once and return their results. An error in any of them is raised here."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def exit_status_of_fork(job, seconds):
    pid = os.fork()
    if pid == 0:
        try:
            job()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if not wait_for(pid, seconds * TIME_FACTOR):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        raise AssertionError("the forked child hangs")
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def doubling_function(on_forward):
    class Double(load("autograd").Function):
        @staticmethod
        def forward(ctx, x):
            y = x * 2
            on_forward(ctx, y)
            return y

        @staticmethod
        def backward(ctx, grad):
            return grad * 2

    return Double


if __name__ == "__main__":
    _serve()
