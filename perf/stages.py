"""Where `analyze` spends its time: python perf/stages.py TABLE

A stage lasts until the next one first reports progress.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from unittest.mock import patch

starts = {"Starting": time.perf_counter()}


def note(stage: str, _done: int, _total: int) -> None:
    starts.setdefault(stage, time.perf_counter())


def noting(function: Callable[..., object], stage: str) -> Callable[..., object]:
    def noted(*arguments: object, **options: object) -> object:
        note(stage, 0, 1)
        return function(*arguments, **options)

    return noted


def main(table: str) -> None:
    from benchmirt.cli import app, fitting
    from benchmirt.common import progress

    with (
        tempfile.TemporaryDirectory() as out,
        patch.object(sys, "argv", ["benchmirt", "analyze", table, "--out", out]),
        patch.object(progress, "report", note),
        patch.object(fitting, "_fit", noting(fitting._fit, "Importing the solver")),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        app.main()
    print("| Stage | Seconds |\n|---|---:|")
    for (stage, start), (_, end) in pairwise([*starts.items(), ("", time.perf_counter())]):
        print(f"| {stage} | {end - start:.1f} |")


if __name__ == "__main__":
    main(sys.argv[1])
