"""Race every public call on shapes that nothing was tuned for, and list the worst ratios first.

    python benchmarks/sweep.py [WORD ...]      only the cases whose name has all these words

OMP_NUM_THREADS sets the threads (jax ignores it) and VOROFIT_ISA the instruction set.
The exit status is 1 if a case fails its check; a low ratio is only reported.
"""

import argparse
import sys
import traceback
import warnings

from harness import report
from harness.race import run
from sweep_cases import CASES, SCALING

TARGET = 2


def print_scaling(results):
    seconds = {result.case: (result.seconds, result.peer_seconds) for result in results}
    for small, large in SCALING:
        if small in seconds and large in seconds:
            ours, peer = (b / a for a, b in zip(seconds[small], seconds[large], strict=True))
            print(f"{large}: ten times the size takes {ours:.1f}x the time (peers: {peer:.1f}x)")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORD")
    words = parser.parse_args().words
    names = [name for name in CASES if all(word in name for word in words)]
    if not names:
        parser.error("no case has all these words. The cases:\n" + "\n".join(CASES))

    warnings.simplefilter("ignore")  # the peers warn of loose tolerances; the gap is the judge
    print(report.conditions_text(), "", report.HEADING, sep="\n")
    results, failures = [], []
    for name in names:
        try:
            results.append(run(name, CASES[name](), TARGET))
        except Exception:  # one broken case must not cost the rest of a long run
            failures.append(name)
            print(f"{name}: FAILED\n{traceback.format_exc(limit=-2)}", flush=True)
        else:
            print(report.result_line(results[-1]), flush=True)

    worst_first = sorted(results, key=lambda result: result.ratio)
    print("\nWorst first", report.HEADING, *map(report.result_line, worst_first), "", sep="\n")
    print_scaling(results)
    for name in failures:
        print(f"FAILED: {name}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
