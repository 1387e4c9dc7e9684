"""Turns the end of a job into a message and an exit status."""

import sys
from collections.abc import Sequence

from .._errors import DistError
from ..elastic.multiprocessing.errors import ChildFailedError
from .agent import Signalled, launch
from .job import LaunchError, say
from .options import Parser, job_from


def run_command(parser: Parser, arguments: Sequence[str] | None) -> None:
    try:
        job = job_from(parser.parse_args(arguments))
    except ValueError as error:
        parser.error(str(error))
    try:
        launch(job)
    except (ChildFailedError, DistError, LaunchError, Signalled) as error:
        say(f"{type(error).__name__}: {error}" if isinstance(error, Exception) else str(error))
        sys.exit(128 + error.signal if isinstance(error, Signalled) else 1)
