import subprocess
import sys
from pathlib import Path

import pytest

import mytorch as torch

PROGRAM = Path(__file__).parents[2] / "examples" / "train_distributed.py"


def train(path, ranks, epochs):
    launcher = [sys.executable, "-m", "mytorch.distributed.run", "--standalone"]
    arguments = ["--nproc-per-node", ranks, PROGRAM, "--checkpoint", path, "--epochs", epochs]
    done = subprocess.run(
        [*launcher, *map(str, arguments)], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    path = tmp_path_factory.mktemp("alone") / "run.pt"
    assert float(train(path, 1, 3).split()[-1]) < 0.2
    return torch.load(path)


def test_two_ranks_resume_and_reach_the_weights_of_one_process(alone, tmp_path):
    train(tmp_path / "run.pt", 2, 1)
    assert "epoch 1 " not in train(tmp_path / "run.pt", 2, 3)
    torch.testing.assert_close(torch.load(tmp_path / "run.pt")["model"], alone["model"])


def test_four_ranks_reach_the_weights_of_one_process(alone, tmp_path):
    train(tmp_path / "run.pt", 4, 3)
    torch.testing.assert_close(torch.load(tmp_path / "run.pt")["model"], alone["model"])
