import re
import subprocess
import sys
from pathlib import Path

import pytest

from ops import device_table

ROOT = Path(__file__).parents[1]
LAUNCH = "# python -m mytorch.distributed.run --nproc-per-node 2 script.py\n"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(chosen):
    return [
        pytest.param(code, id=page.name)
        for page in PAGES
        for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
        if chosen(code)
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", blocks(lambda code: not code.startswith((LAUNCH, "row("))))
def test_program_in_the_docs_runs_without_error_or_warning(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "example.py").write_text(code, "utf-8")  # `jit.script` reads it
    exec(compile(code, path, "exec"), {})


@pytest.mark.parametrize("code", blocks(lambda code: code.startswith(LAUNCH)))
def test_distributed_program_in_the_docs_runs_on_two_ranks(code, tmp_path):
    (tmp_path / "script.py").write_text(code, "utf-8")
    launcher = [sys.executable, "-m", "mytorch.distributed.run", "--standalone"]
    command = [*launcher, "--nproc-per-node=2", "script.py"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, heading in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert heading in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles
            ]


def test_the_table_of_devices_is_current():
    page = device_table.PAGE.read_text("utf-8")
    assert device_table.table() in page, "run `cd tests && python -m ops.device_table`"
