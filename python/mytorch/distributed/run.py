"""`python -m mytorch.distributed.run` starts the ranks of a job, as torchrun does."""

from argparse import Namespace
from collections.abc import Sequence

from mytorch.distributed._launcher import agent, command, options

__all__ = ["get_args_parser", "main", "parse_args", "run"]


def get_args_parser() -> options.Parser:
    """The parser of the command line."""
    return options.Parser("python -m mytorch.distributed.run")


def parse_args(args: Sequence[str] | None) -> Namespace:
    """Parses a command line, by default that of this process."""
    return get_args_parser().parse_args(args)


def run(args: Namespace) -> None:
    """Runs the job that parsed arguments describe. If it fails, raises ChildFailedError."""
    agent.launch(options.job_from(args))


def main(args: Sequence[str] | None = None) -> None:
    """Runs the job of a command line. If it fails, prints why and exits."""
    command.run_command(get_args_parser(), args)


if __name__ == "__main__":
    main()
