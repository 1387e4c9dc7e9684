"""Checkpoints."""

import os
import pickle
import resource
import signal
import threading
from pathlib import Path

import pytest

from framework import torch
from isolation import (
    attempt,
    exit_status_of_fork,
    isolated,
    pytorch_fails,
    refused,
    set_limit,
    still_works,
)


def _checkpoint(step, n=256):
    return {"step": step, "weight": torch.arange(n, dtype=torch.float32) + step}


def _is_checkpoint(loaded, step):
    weight = loaded.get("weight") if isinstance(loaded, dict) else None
    return (
        isinstance(weight, torch.Tensor)
        and len(loaded) == 2
        and loaded.get("step") == step
        and weight.dtype == torch.float32
        and not weight.requires_grad
        and weight.tolist() == _checkpoint(step)["weight"].tolist()
    )


def _save_on_a_full_disk(signal_action):
    big = _checkpoint(2, n=20_000)
    signal.signal(signal.SIGXFSZ, signal_action)
    set_limit(resource.RLIMIT_FSIZE, 32 * 1024)
    refused(
        lambda: torch.save(big, "run/last.pt"), (OSError, RuntimeError), "a save that does not fit"
    )


@isolated()
def test_save_on_a_full_disk_raises():
    os.mkdir("run")
    _save_on_a_full_disk(signal.SIG_IGN)
    torch.save(_checkpoint(3), "run/last.pt")
    assert _is_checkpoint(torch.load("run/last.pt"), 3)


@pytorch_fails("save truncates the old file before it writes")
@pytest.mark.parametrize("cause", ["full_disk", "killed", "unpicklable_entry"])
@isolated()
def test_interrupted_save_leaves_the_previous_checkpoint_whole(cause):
    os.mkdir("run")
    torch.save(_checkpoint(1), "run/last.pt")
    if cause == "full_disk":
        _save_on_a_full_disk(signal.SIG_IGN)
    elif (
        cause == "killed"
    ):  # by default this signal ends the process in mid-write, with no clean-up
        assert (
            exit_status_of_fork(lambda: _save_on_a_full_disk(signal.SIG_DFL), 10) == -signal.SIGXFSZ
        )
    else:
        refused(lambda: torch.save({**_checkpoint(2), "lock": threading.Lock()}, "run/last.pt"))
    assert _is_checkpoint(torch.load("run/last.pt"), 1)
    if cause != "killed":
        assert os.listdir("run") == ["last.pt"], "a temporary file was left behind"


def _saved_bytes():
    torch.save(_checkpoint(1), "whole.pt")
    assert _is_checkpoint(torch.load("whole.pt"), 1)
    return Path("whole.pt").read_bytes()


def _with_one_bit_flipped(whole):
    for at in range(0, len(whole), max(1, len(whole) // 400)):
        Path("damaged.pt").write_bytes(
            whole[:at] + bytes([whole[at] ^ (1 << at % 8)]) + whole[at + 1 :]
        )
        yield at


@isolated(seconds=60)
def test_truncated_checkpoint_gives_a_clean_error():
    whole = _saved_bytes()
    for size in [*range(0, len(whole), max(1, len(whole) // 200)), len(whole) - 1]:
        Path("damaged.pt").write_bytes(whole[:size])
        refused(
            lambda: torch.load("damaged.pt"),
            (RuntimeError, ValueError, OSError, EOFError, pickle.UnpicklingError),
            f"the first {size} of {len(whole)} bytes",
        )


@isolated(seconds=60)
def test_flipped_bit_never_crashes_load():
    for _ in _with_one_bit_flipped(_saved_bytes()):
        try:
            torch.load("damaged.pt")["weight"].sum()
        except SystemError:
            raise
        except Exception:
            pass
    still_works()


@pytorch_fails("load does not check the archive's checksums")
@isolated(seconds=60)
def test_flipped_bit_gives_a_clean_error_or_the_right_values():
    for at in _with_one_bit_flipped(_saved_bytes()):
        loaded, error = attempt(lambda: torch.load("damaged.pt"))
        assert error is not None or _is_checkpoint(loaded, 1), (
            f"damage at byte {at} was loaded as data"
        )


_calls_seen = []


def note_call():
    _calls_seen.append("called")


class NamesACallable:
    def __reduce__(self):
        return note_call, ()


@isolated()
def test_default_load_refuses_a_callable_that_is_not_allowlisted():
    torch.save({"weight": torch.ones(2), "extra": NamesACallable()}, "archive.pt")
    error = refused(lambda: torch.load("archive.pt"), pickle.UnpicklingError)
    assert "note_call" in str(error), "the error should say what was refused"
    Path("plain.pt").write_bytes(pickle.dumps(NamesACallable(), protocol=2))
    refused(lambda: torch.load("plain.pt"))
    assert not _calls_seen
    torch.load("archive.pt", weights_only=False)
    assert _calls_seen == ["called"]
