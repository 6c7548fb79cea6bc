"""Exact inference for small data, by Pyro's NUTS on the same model."""

import warnings
from dataclasses import dataclass

import pyro
import torch
from pyro.infer.autoguide import init_to_value
from torch import Tensor

from benchmirt import progress
from benchmirt.arrays import Array
from benchmirt.irt.guide import Guide, state_from_sites
from benchmirt.irt.model import IrtModel
from benchmirt.irt.problem import Problem
from benchmirt.irt.state import State

CHAINS, WARMUP, DRAWS = 2, 300, 600
MAX_TREE_DEPTH = 7
TARGET_ACCEPTANCE = 0.85
STAGE = "Sampling (NUTS)"


@dataclass(frozen=True, eq=False)
class Sampled:
    """`draws` holds `ability` and `item` (chains, draws, ..., parameters) and `diverging` (chains, draws)."""

    state: State
    draws: dict[str, Array]


def run_nuts(problem: Problem, start: State) -> Sampled:
    """Each chain starts at its own draw from the variational fit `start`, and is turned onto that fit's axes."""
    chains, diverging = [], torch.zeros(CHAINS, DRAWS, dtype=torch.bool)
    for chain in range(CHAINS):
        sites, divergences = _chain(problem, start, chain)
        chains.append(sites)
        diverging[chain, divergences] = True
    sites = {name: torch.cat([chain[name] for chain in chains]) for name in chains[0]}
    _align(problem, sites, start)
    means = {name: values.mean(0) for name, values in sites.items()}
    centred = (sites[name] - means[name] for name in ("ability", "item"))
    covariances = (torch.einsum("sna,snb->nab", values, values) / len(values) for values in centred)
    sites["item"] = problem.means_in_force(sites["item"].mT).mT
    draws = {name: sites[name].unflatten(0, (CHAINS, DRAWS)).cpu().numpy() for name in ("ability", "item")}
    return Sampled(state_from_sites(problem, means, *covariances), draws | {"diverging": diverging.numpy()})


def _chain(problem: Problem, start: State, chain: int) -> tuple[dict[str, Tensor], list[int]]:
    trace = pyro.poutine.trace(Guide(problem, start)).get_trace()
    values = {name: site["value"].detach() for name, site in trace.iter_stochastic_nodes()}
    kernel = pyro.infer.NUTS(
        IrtModel(problem),
        step_size=0.05,
        jit_compile=True,
        ignore_jit_warnings=True,
        max_plate_nesting=2,
        max_tree_depth=MAX_TREE_DEPTH,
        target_accept_prob=TARGET_ACCEPTANCE,
        init_strategy=init_to_value(values=values),
    )

    def report(_kernel: object, _sample: object, stage: str, step: int) -> None:
        done = chain * (WARMUP + DRAWS) + step + 1 + (0 if stage.startswith("Warmup") else WARMUP)
        progress.report(STAGE, done, CHAINS * (WARMUP + DRAWS))

    sampler = pyro.infer.MCMC(kernel, DRAWS, WARMUP, hook_fn=report, disable_progbar=True)
    with torch.enable_grad(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit.*")  # Pyro's use of it is deprecated, not ours.
        sampler.run()
    return sampler.get_samples(), sampler._diagnostics[0]["divergences"]


def _align(problem: Problem, sites: dict[str, Tensor], start: State) -> None:
    """Undo what the likelihood cannot see: any rotation if exploratory, otherwise each dimension's sign."""
    if problem.design.structure == "rasch":
        return
    slopes = problem.means_in_force(sites["item"].mT)[:, :-1]
    overlap = slopes @ problem.means_in_force(start.item)[:-1].T
    if problem.design.structure == "exploratory":
        left, _, right = torch.linalg.svd(overlap)
        turn = left @ right
    else:
        turn = torch.diag_embed(overlap.diagonal(dim1=1, dim2=2).sign())
    sites["ability"] = sites["ability"] @ turn
    sites["item"] = torch.cat([sites["item"][..., :-1] @ turn, sites["item"][..., -1:]], -1)
