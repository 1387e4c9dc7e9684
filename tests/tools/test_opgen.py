"""The generator's own behaviour. What it generates is exercised by every other test."""

import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

from tools.opgen import SourceError, generate  # noqa: E402

FRAME = '#include "generated/ops/extra.h"\n/* op {}\n */\n{}\n#include "generated/ops/extra.inc"\n'
BODY = "static Tensor *extra(Tensor *self) { return NULL; }"


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "csrc", tmp_path / "csrc")

    def run(*declaration):
        if declaration:
            (tmp_path / "csrc/ops/extra.c").write_text(FRAME.format(*declaration))
        generate(tmp_path / "csrc", tmp_path / "out", tmp_path / "package")
        files = (path for path in (tmp_path / "out").rglob("*") if path.is_file())
        return {
            path.relative_to(tmp_path / "out").as_posix(): path.stat().st_mtime_ns for path in files
        }

    return run


def test_a_new_operator_rewrites_only_its_own_files_and_the_bindings(run):
    before = run()
    after = run("extra(Tensor self) -> Tensor\n *   Twice exp.\n *   is: exp(self) * 2", "")
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed == {"bindings.c", "ops/extra.h", "ops/extra.inc"}


@pytest.mark.parametrize(
    ("declaration", "phrase"),
    [
        ("extra(Tensor self) -> Tensor", "'extra' is public: describe it"),
        ("extra(Matrix self) -> Tensor", "unknown type"),
        ("extra(Tensor self, int n) -> Tensor", "must take (Tensor *, int64_t)"),
        ("extra(Tensor self) -> Tensor\n *   colour: red", "unknown key 'colour'"),
        ("extra(Tensor self) -> Tensor\n *   d other: grad", "needs one 'd' line"),
        ("extra(Tensor self) -> Tensor\n *   d self: grad * slef", "unknown name 'slef'"),
        ("extra(Tensor self) -> Tensor\n *   d self: exp(grad, 1)", "no overload of 'exp'"),
    ],
)
def test_mistake_is_reported_with_its_place(run, declaration, phrase):
    with pytest.raises(SourceError, match=rf"csrc/ops/extra\.c:2: .*{re.escape(phrase)}"):
        run(declaration, BODY)
