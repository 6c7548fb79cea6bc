"""The simulated studies that are timed."""

import benchmirt

AI2_SIZE = (100, 34_000)
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
SLOPES = {f"reasoning_{n}": (1.3, 0) for n in range(7)} | {f"safety_{n}": (0, 1.3) for n in range(7)}
SLOPES |= {"reversed": (-1.1, 0), "mixed": (0.8, 0.8)}


def simulated(n_models: int, n_items: int) -> benchmirt.Responses:
    return benchmirt.simulate(SLOPES, n_models=n_models, n_items=n_items // len(SLOPES))
