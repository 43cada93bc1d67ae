"""Run the benchmarks named on the command line, or all of them, and print one table."""

import sys
import time
from pathlib import Path

from benchmarks.measure import Failure, Row, show
from benchmarks.running import results_of
from yoked.support.names import unknown_name


def main(names: list[str]) -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    for name in set(names) - set(known):
        sys.exit(str(unknown_name("benchmark", name, known)))
    results: list[Row | Failure] = []
    try:
        for name in names or known:
            print(f"Measuring {name} ...", file=sys.stderr, flush=True)
            start = time.monotonic()
            for result in results_of(f"benchmarks.bench_{name}"):
                results.append(result)  # one by one, so that Ctrl+C keeps them
            print(f"  took {time.monotonic() - start:.0f} s", file=sys.stderr)
    finally:
        show(results)
    sys.exit(any(isinstance(result, Failure) for result in results))


if __name__ == "__main__":
    main(sys.argv[1:])
