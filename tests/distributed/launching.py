"""Starts launchers for a test, and leaves none of their processes behind."""

import os
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import mytorch

PATIENCE = 120
RUN = (sys.executable, "-m", "mytorch.distributed.run")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Launchers:
    """They run in `folder`, where their ranks leave files for the test to read."""

    def __init__(self, folder):
        self.folder, self.logs = folder, {}
        self.environment = {**os.environ, "TMPDIR": str(folder)}
        self.environment["PYTHONPATH"] = str(Path(mytorch.__file__).parents[1])

    def script(self, text, name="script.py"):
        (self.folder / name).write_text(textwrap.dedent(text))
        return name

    def start(self, *arguments, command=RUN):
        path = self.folder / f"launcher{len(self.logs)}.log"
        with open(path, "w") as log:
            process = subprocess.Popen(
                [*command, *map(str, arguments)],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.logs[process] = path
        return process

    def finish(self, process, status=0):
        """Waits for a launcher, checks its exit status, and returns all that it printed."""
        try:
            process.wait(PATIENCE)
        finally:
            output = self.logs[process].read_text()
            print(output)
        assert process.returncode == status
        return output

    def run(self, *arguments, status=0, command=RUN):
        return self.finish(self.start(*arguments, command=command), status)

    def read(self, name):
        """The line that a rank writes to a file, once it is there."""
        path = self.folder / name
        until(lambda: path.exists() and path.read_text().endswith("\n"))
        return path.read_text().strip()

    def close(self):
        for process in self.logs:
            process.kill()
            process.wait()
