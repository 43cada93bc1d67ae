"""``python -m yoked`` is the ``yoked`` command."""

from yoked.cli import main

if __name__ == "__main__":
    main()
