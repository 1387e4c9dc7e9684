import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs Python in an empty folder. The alias cannot be undone, so it needs a new process."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
