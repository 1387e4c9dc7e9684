import re
from pathlib import Path

import pytest

from ops import device_table

ROOT = Path(__file__).parents[1]
PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    for code in re.findall(r"```python\n(import .*?)```", page.read_text("utf-8"), re.S)
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", PROGRAMS)
def test_program_in_the_docs_runs_without_error_or_warning(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "example.py").write_text(code, "utf-8")  # `jit.script` reads it
    exec(compile(code, path, "exec"), {})


def test_the_table_of_devices_is_current():
    page = device_table.PAGE.read_text("utf-8")
    assert device_table.table() in page, "run `cd tests && python -m ops.device_table`"
