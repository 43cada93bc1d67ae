"""Run the benchmarks named on the command line, or all of them."""

import importlib
import sys
from pathlib import Path

from benchmarks.measure import show
from yoked.core.names import unknown_name


def main(names: list[str]) -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    for name in set(names) - set(known):
        sys.exit(str(unknown_name("benchmark", name, known)))
    rows = []
    for name in names or known:
        print(f"Measuring {name} ...", file=sys.stderr, flush=True)
        rows += importlib.import_module(f"benchmarks.bench_{name}").rows()
    show(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
