"""The older launcher: `distributed.run`, except that a script is given `--local-rank=N`."""

from collections.abc import Sequence

from mytorch.distributed._launcher import command, options

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> None:
    """Runs the job of a command line. If it fails, prints why and exits."""
    parser = options.Parser("python -m mytorch.distributed.launch")
    parser.add_option("--use-env", False, "pass no --local-rank, as the script reads LOCAL_RANK")
    command.run_command(parser, args)


if __name__ == "__main__":
    main()
