"""The ``yoked`` command, which is also ``python -m yoked``."""

import sys


def main() -> None:
    """Load the command line and run it. Ctrl-C ends either without a traceback."""
    try:
        from yoked import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
