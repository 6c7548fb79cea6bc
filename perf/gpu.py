"""A GPU beside the CPU of the same machine: seconds of `fit`, and how far the results differ.

python perf/gpu.py [TABLE ...]
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from studies import AI2_SIZE, graded, scattered, simulated

import benchmirt
from benchmirt.common.workers import n_cores

REPEATS = 3


def timed(responses: benchmirt.Responses, device: str, dims: int) -> tuple[float, np.ndarray]:
    """The median seconds, and the abilities."""
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        fit = benchmirt.fit(responses, dims=dims, resamples=0, device=device)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), fit._solution.posterior.ability


def row(study: str, responses: benchmirt.Responses, dims: int) -> None:
    torch.cuda.reset_peak_memory_stats()
    (on_cpu, expected), (on_gpu, found) = (timed(responses, device, dims) for device in ("cpu", "cuda"))
    peak, gap = torch.cuda.max_memory_allocated() / 2**30, np.abs(found - expected).max()
    print(f"| {study} | {dims} | {on_cpu:.1f} | {on_gpu:.1f} | {peak:.2f} | {gap:.0e} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", benchmirt.BenchmirtWarning)
    print(f"{torch.cuda.get_device_name()}, {n_cores()} cores, torch {torch.__version__}\n")
    print("| Study (models × items) | Dimensions | CPU seconds | GPU seconds | GPU GB | Largest gap in ability |")
    print("|---|---:|---:|---:|---:|---:|")
    for table in sys.argv[1:]:
        row(Path(table).stem, benchmirt.read(table), 2)
    for size in (AI2_SIZE, (5000, 30_000)):
        row("{:,} × {:,}".format(*size), simulated(*size), 2)
    row("1,000 × 10,000, grades from 1 to 5", benchmirt.read(graded(1000, 10_000, 4)), 1)
    row("20,000 × 20,000, 500,000 scores", benchmirt.read(scattered(20_000, 25)), 1)
