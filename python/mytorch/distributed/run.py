"""`python -m mytorch.distributed.run` starts the ranks of a job, as torchrun does."""

from argparse import Namespace
from collections.abc import Sequence

from mytorch.distributed._launcher import agent, command, options

__all__ = ["get_args_parser", "main", "parse_args", "run"]


def get_args_parser() -> options.Parser:
    return options.Parser("python -m mytorch.distributed.run")


def parse_args(args: Sequence[str] | None) -> Namespace:
    return get_args_parser().parse_args(args)


def run(args: Namespace) -> None:
    """Runs the job that parsed arguments describe. If it fails, raises ChildFailedError."""
    agent.launch(options.job_from(args))


def main(args: Sequence[str] | None = None) -> None:
    command.run_command(get_args_parser(), args)


if __name__ == "__main__":
    main()
