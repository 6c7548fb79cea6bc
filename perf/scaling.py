"""Whole commands at many sizes and shapes: seconds and peak memory, start-up, reading and saving included.

python perf/scaling.py [TABLE]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from studies import AI2_SIZE, even_benchmarks, experiment, graded, scattered, simulated, totals, votes

COMMAND = Path(sys.executable).with_name("benchmirt")
MODELS = Path(__file__).parents[1] / "models"
QUICK_FIT = ("fit", "--dims", "2", "--resamples", "0")
READ = "import sys, benchmirt; benchmirt.read(sys.argv[1])"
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


def row(work: str, study: str, *command: object) -> None:
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *map(str, command)])
    print(f"| {work} | {study} | {time.perf_counter() - start:.1f} | {int(peak) / 2**20:.2f} |", flush=True)


def sizes(folder: Path) -> None:
    for n, (n_models, n_items) in enumerate([AI2_SIZE, (1000, 34_000), (100, 340_000), (5000, 30_000)]):
        study = f"{n_models:,} × {n_items:,}"
        paths = write_wide(folder / str(n), n_models, n_items), "--out", folder / "out"
        if not n:
            row("`analyze`", study, COMMAND, "analyze", *paths)
            row("`read` alone, in Python", study, sys.executable, "-c", READ, paths[0])
        row("2-D `fit`", study, COMMAND, *QUICK_FIT, *paths)
    row("2-D `fit` on one core", study, "env", "LOKY_MAX_CPU_COUNT=1", COMMAND, *QUICK_FIT, *paths)


def first_run(folder: Path) -> None:
    caches = f"NUMBA_CACHE_DIR={folder / 'numba'}", f"BENCHMIRT_CACHE={folder / 'cache'}"
    for state in ("empty", "full"):
        row(f"`demo`, with {state} caches", "100 × 2,400", "env", *caches, COMMAND, "demo", "--out", folder / "out")


def experiments(folder: Path) -> None:
    paths = folder / "long.parquet", "--out", folder / "out"
    even_benchmarks(200, 10_000, 1).to_parquet(paths[0])
    row("`analyze`", "200 × 10,000", COMMAND, "analyze", *paths)
    experiment(2000, 5).to_parquet(paths[0])
    row("`analyze`", "200 variants × 2,000 × 5 trials, with costs", COMMAND, "analyze", "--factor", "prompt", *paths)


def leaks(folder: Path) -> None:
    frame, saved = even_benchmarks(1000, 10_000, 1), folder / "out"
    frame.assign(date=45_000 + frame.index % 10_000 // 20).to_parquet(folder / "long.parquet")
    row("`fit`", "1,000 × 10,000, dated", COMMAND, "fit", folder / "long.parquet", "--out", saved)
    row("`leaks`", "1,000 × 10,000, dated", COMMAND, "leaks", saved)


def shapes(folder: Path) -> None:
    paths = folder / "long.parquet", "--out", folder / "out"
    for n in (10, 1000):
        even_benchmarks(100, 10_000, n).to_parquet(paths[0])
        row("`analyze`", f"100 × 10,000 in {n:,} benchmarks", COMMAND, "analyze", *paths)
    tables = {"100 × 5,000": even_benchmarks(100, 5000, 1), "20,000 × 20,000, 500,000 scores": scattered(20_000, 25)}
    for study, frame in tables.items():
        frame.to_parquet(paths[0])
        row("1-D `fit`", study, COMMAND, "fit", "--dims", 1, "--resamples", 0, *paths)
    row("`analyze`", study, COMMAND, "analyze", *paths)


def kinds(folder: Path) -> None:
    paths, study = (folder / "long.parquet", "--out", folder / "out"), "100 × 16,000"
    frame = simulated(100, 16_000).to_frame()[["model", "benchmark", "item", "score"]]
    frame.to_parquet(paths[0])
    row("2-D `fit`", f"{study}, right or wrong", COMMAND, *QUICK_FIT, *paths)
    frame.assign(score=np.maximum(frame["score"], np.random.default_rng(0).random(len(frame)) < 0.25)).to_parquet(
        paths[0]
    )
    row("2-D `fit`", f"{study}, with guessing", COMMAND, *QUICK_FIT, *paths, "--spec", MODELS / "guessing.toml")
    graded(100, 16_000, 16).to_parquet(paths[0])
    row("2-D `fit`", f"{study}, grades from 1 to 5", COMMAND, *QUICK_FIT, *paths)


def boards(folder: Path) -> None:
    paths = folder / "long.parquet", "--out", folder / "out"
    for n_votes in (50_000, 500_000, 5_000_000):
        votes(1300, n_votes).to_parquet(paths[0])
        row("`analyze`", f"{n_votes:,} votes on 1,300 models", COMMAND, "analyze", *paths)
    for n_models in (220, 2200):
        totals(n_models, 57).to_parquet(paths[0])
        row("`analyze`", f"Totals of {n_models:,} models on 57 benchmarks", COMMAND, "analyze", "--aggregates", *paths)


def reading(folder: Path) -> None:
    large, out = simulated(*AI2_SIZE).to_frame()[["model", "benchmark", "item", "score"]], folder / "read.parquet"
    large.to_json(folder / "large.jsonl", orient="records", lines=True)
    row("`ingest`", "3.4 million rows of JSON Lines", COMMAND, "ingest", folder / "large.jsonl", "--out", out)
    tables = {
        "3.4 million rows of CSV": large,
        "100 × 1,000 one-item benchmarks": even_benchmarks(100, 1000, 1000),
        "20,000 rows that share no model or item": scattered(20_000, 1).assign(item=range(20_000)),
    }
    for study, frame in tables.items():
        frame.to_csv(folder / "table.csv", index=False)
        row("`ingest`", study, COMMAND, "ingest", folder / "table.csv", "--out", out)


if __name__ == "__main__":
    print("| Work | Study (models × items) | Seconds | Peak GB |\n|---|---|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([COMMAND, "demo"], cwd=scratch, check=True, capture_output=True)  # Fills the caches.
        row("`import pyro`", "", sys.executable, "-c", "import pyro")
        for table in sys.argv[1:]:
            row("`analyze`", Path(table).stem, COMMAND, "analyze", table, "--out", Path(scratch) / "out")
        for measure in (first_run, sizes, kinds, boards, experiments, leaks, shapes, reading):
            measure(Path(scratch))
