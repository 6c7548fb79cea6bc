"""One fit from start to end: dimensions, method, axes, doubts and resamples."""

import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from benchmirt import progress
from benchmirt.analysis.dimensions import label_dimensions
from benchmirt.analysis.doubts import data_doubts
from benchmirt.analysis.kinship import find_twins, kin_codes
from benchmirt.analysis.rotation import choose_axes
from benchmirt.arrays import Array, evenly_spaced
from benchmirt.fitted import MIN_REPLICATION, Doubt, Fitted, Record, Trial
from benchmirt.irt.guide import compare_objectives
from benchmirt.irt.natural import Outcome
from benchmirt.irt.nuts import run_nuts
from benchmirt.irt.problem import Problem, build_problem
from benchmirt.irt.runtime import find_device, isolated
from benchmirt.irt.specific import with_specific_terms
from benchmirt.irt.start import solve
from benchmirt.irt.subsets import on_items
from benchmirt.irt.svi import run_svi
from benchmirt.phrases import count
from benchmirt.posterior import Axes
from benchmirt.responses.table import Responses
from benchmirt.specs import Spec, make_design
from benchmirt.version import __version__
from benchmirt.workflow.dimensionality import Halves, canonical_correlations, choose_dims, replicate
from benchmirt.workflow.draws import MAX_R_HAT, MIN_ESS, sampler_diagnostics
from benchmirt.workflow.feasibility import check_enough, check_size
from benchmirt.workflow.resampling import resample

ELBO_CELLS = 200_000  # Pyro's ELBO is recorded on a sample of the items, of about this many scores.
MAX_PARTICLES = 8


def estimate(responses: Responses, spec: Spec, resamples: int, seed: int, method: str, device: str) -> Fitted:
    design = make_design(spec, responses, spec.dims or 1)
    check_enough(responses, design.n_dims)
    check_size(responses, design.n_dims, method)
    place = find_device(device)
    with isolated(seed):
        problem = build_problem(responses, design.unweighted() if method == "nuts" else design, place)
        chosen = spec.structure == "exploratory" and spec.dims is None
        halves, trials = choose_dims(problem) if chosen else _given_dims(problem)
        if chosen and halves:
            problem = problem.with_dims(halves.trial.dims)
        outcome, diagnostics, draws = _run(problem, method)
        posterior = with_specific_terms(problem, outcome.state)
        axes = choose_axes(posterior, responses, problem.design)
        posterior, draws = posterior.on_axes(axes), _turned(draws, axes)
        if draws:
            diagnostics = sampler_diagnostics(draws)
            settled = (
                diagnostics["r_hat"] <= MAX_R_HAT and diagnostics["ess"] >= MIN_ESS and not diagnostics["divergences"]
            )
            outcome = replace(outcome, converged=settled)
        twins = find_twins(responses, posterior)
        kin = kin_codes(responses, twins)
        order = np.abs(axes.matrix).argmax(1)
        record = Record(
            method=method,
            seed=seed,
            converged=outcome.converged,
            trace=list(outcome.trace),
            diagnostics=diagnostics,
            dims_chosen=chosen,
            trials=trials,
            replication=halves.replication(posterior.ability) if halves else [np.nan] * posterior.n_dims,
            labels=[design.labels[n] for n in order] if design.labels else label_dimensions(posterior, responses),
            versions={"benchmirt": __version__, "python": platform.python_version()}
            | {name: version(name) for name in ("pyro-ppl", "torch", "numpy")},
            doubts=[*_not_converged(outcome, diagnostics), *_unsupported(halves), *data_doubts(responses, twins, kin)],
        )
        fitted = Fitted(responses, spec, posterior, axes, outcome.state.to_arrays(), kin, record, draws=draws)
        if resamples and method == "natural":
            found = resample(problem, outcome.state, fitted, resamples, np.random.default_rng(seed))
            fitted = replace(fitted, resamples=found)
    return fitted


def _given_dims(problem: Problem) -> tuple[Halves | None, list[Trial]]:
    halves = replicate(problem)
    return halves, [halves.trial] if halves else []


def _run(problem: Problem, method: str) -> tuple[Outcome, dict[str, float], dict[str, Array]]:
    progress.report("Fitting", 0, 1)
    outcome = run_svi(problem) if method == "svi" else solve(problem)
    progress.report("Fitting", 1, 1)
    if method == "nuts":
        sampled = run_nuts(problem, outcome.state)
        return Outcome(sampled.state, (), True), {}, sampled.draws
    share = min(ELBO_CELLS / problem.responses.n_scores, 1)
    keep = [evenly_spaced(len(b.items), max(int(share * len(b.items)), 1)) for b in problem.responses.blocks]
    sample, state = on_items(problem, outcome.state, keep) if share < 1 else (problem, outcome.state)
    particles = int(np.clip(2 * ELBO_CELLS // sample.responses.n_scores, 1, MAX_PARTICLES))
    elbo, objective = compare_objectives(sample, state, particles)
    return outcome, {"elbo": elbo, "objective": objective}, {}


def _turned(draws: dict[str, Array], axes: Axes) -> dict[str, Array]:
    if not draws:
        return draws
    turned = {"ability": axes.abilities(draws["ability"]), "item": draws["item"] @ axes.item_matrix().T}
    return draws | {name: values.astype(np.float32) for name, values in turned.items()}


def _not_converged(outcome: Outcome, diagnostics: dict[str, float]) -> Iterator[Doubt]:
    if outcome.converged:
        return
    message = "The optimiser stopped before it settled, so figures may be off. Try fewer dimensions or a simpler spec."
    if "r_hat" in diagnostics:
        message = (
            f"The sampler may not have settled: R-hat up to {diagnostics['r_hat']:.3f}, effective sample size down to "
            f"{diagnostics['ess']:.0f}, {count(int(diagnostics['divergences']), 'divergence')}. Try another --seed or "
            "fewer dimensions, and compare with the default method."
        )
    yield Doubt("not_converged", "", "", message)


def _unsupported(halves: Halves | None) -> Iterator[Doubt]:
    if halves and halves.trial.dims > 1 and halves.trial.replication < MIN_REPLICATION:
        n_weak = int((canonical_correlations(*halves.abilities) < MIN_REPLICATION).sum())
        yield Doubt(
            "unsupported_dimension",
            "",
            "",
            f"The data does not support {n_weak} of the {halves.trial.dims} dimensions: two halves of the items agree "
            f"on the weakest at r = {halves.trial.replication:.2f}, where {MIN_REPLICATION} is needed. Predictions are "
            "still usable, but the axes may change with other items. --dims auto finds a number that replicates.",
        )
