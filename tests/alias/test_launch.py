"""`python -m mytorch` starts a program just as `python` does."""

import pytest

import mytorch

REPORT = """
import atexit, sys
print(sys.argv, sys.path[0], __name__, __spec__ and __spec__.name, globals().get("__file__"))
atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
"""


@pytest.mark.parametrize(
    "program",
    [["tool/report.py"], ["-m", "tool.report"], ["-mtool"], ["tool"], ["-c", REPORT], ["-"]],
)
def test_program_sees_what_python_would_give_it(python, tmp_path, program):
    (tmp_path / "tool").mkdir()
    for name in ("report.py", "__main__.py"):
        (tmp_path / "tool" / name).write_text(REPORT)
    command = [*program, "--help", "-m", "a b"]
    assert python("-m", "mytorch", *command, input=REPORT) == python(*command, input=REPORT)


def test_failure_has_the_traceback_and_status_of_the_program(python, tmp_path):
    (tmp_path / "fails.py").write_text("def divide():\n    1 / 0\ndivide()\n")
    assert python("-m", "mytorch", "fails.py", status=1) == python("fails.py", status=1)
    python("-m", "mytorch", "-c", "raise SystemExit(7)", status=7)


@pytest.mark.parametrize(
    ("argument", "message"),
    [("absent.py", "absent.py': No such file"), ("-m", "argument expected"), ("-Z", "option -Z")],
)
def test_bad_command_line_is_explained(python, argument, message):
    assert message in python("-m", "mytorch", argument, status=2)


def test_without_a_program_it_describes_the_build(python):
    assert python("-m", "mytorch").startswith(f"mytorch {mytorch.__version__} built with")
