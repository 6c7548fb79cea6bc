"""Whole commands at growing sizes: seconds and peak memory, start-up, reading and saving included.

python perf/scaling.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from studies import AI2_SIZE, simulated

COMMAND = Path(sys.executable).with_name("benchmirt")
QUICK_FIT = ("fit", "--dims", "2", "--resamples", "0")
# A child inherits its parent's peak memory, so the command is started from a small process.
LAUNCHER = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_wide(folder: Path, n_models: int, n_items: int) -> Path:
    """One Parquet file per benchmark, with a row per model."""
    folder.mkdir()
    responses = simulated(n_models, n_items)
    for block in responses.blocks:
        frame = pd.DataFrame(block.scores.T.astype("int8"), responses.models.rename("model"), block.items)
        frame.to_parquet(folder / f"{block.name}.parquet")
    return folder


def row(work: str, source: Path, size: tuple[int, int], arguments: tuple[str, ...]) -> None:
    start = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, COMMAND, *arguments, source, "--out", source.with_name("out")]
    )
    seconds = time.perf_counter() - start
    print(
        f"| {work} | {size[0]:,} × {size[1]:,} | {seconds:.1f} | {int(peak) / 2**20:.2f} | "
        f"{1e9 * seconds / size[0] / size[1]:,.0f} |",
        flush=True,
    )


def main(folder: Path) -> None:
    print("| Work | Models × items | Seconds | Peak GB | ns per score |\n|---|---|---:|---:|---:|")
    base = write_wide(folder / "base", *AI2_SIZE)
    row("`analyze`, defaults", base, AI2_SIZE, ("analyze",))
    row("2-D `fit`", base, AI2_SIZE, QUICK_FIT)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            row("2-D `fit` beside a busy process", base, AI2_SIZE, QUICK_FIT)
        finally:
            busy.kill()
    for n, size in enumerate([(1000, 34_000), (100, 340_000), (5000, 30_000)]):
        row("2-D `fit`", write_wide(folder / str(n), *size), size, QUICK_FIT)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
