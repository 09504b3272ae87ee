"""`python -m conformance PATH...`"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.errors import CaseFailure
from conformance.loading import fixture_files, read_cases
from conformance.runner import run_case


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m conformance", description="Run conformance fixtures on statepin_runtime."
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a fixture, or a folder of them")
    tally: Counter[str] = Counter()
    for path in fixture_files(parser.parse_args(arguments).paths):
        for label, problem in _outcomes(path):
            tally["failed" if problem else "passed"] += 1
            print(f"FAIL {label}: {' '.join(problem.split())}" if problem else f"PASS {label}", flush=True)
    if not tally:
        print("no fixture was found", file=sys.stderr)
    # A case that the runner can't act on fails, so nothing is ever skipped.
    print(f"{tally['passed']} passed, {tally['failed']} failed, 0 skipped")
    return 0 if tally["passed"] and not tally["failed"] else 1


def _outcomes(path: Path) -> Iterator[tuple[str, str | None]]:
    try:
        cases = read_cases(path)
    except CaseFailure as failure:
        yield str(path), str(failure)
        return
    for case in cases:
        try:
            run_case(case.document)
        except CaseFailure as failure:
            yield case.label, str(failure)
        except Exception as error:  # One broken case must not hide the results of the rest.
            yield case.label, f"unexpected {type(error).__name__}: {error}"
        else:
            yield case.label, None


if __name__ == "__main__":
    sys.exit(main())
