"""Hands the C build to tools/builder. The metadata is in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))

from tools.builder import build


class BuildExtension(build_ext):
    def run(self) -> None:
        build(Path(self.get_ext_fullpath("mytorch._C")).parent)


setup(ext_modules=[Extension("mytorch._C", [])], cmdclass={"build_ext": BuildExtension})
