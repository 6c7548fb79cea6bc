"""Refits on other draws of items, for abilities, and of models, for loadings. Each starts from the fit itself."""

from dataclasses import replace

import numpy as np

from benchmirt.analysis.kinship import resampling_units
from benchmirt.analysis.rotation import matching_axes, rotation_parts, standardised
from benchmirt.arrays import Array, evenly_spaced, resample_counts
from benchmirt.fitted import Fitted, Resamples
from benchmirt.irt.natural import climb
from benchmirt.irt.problem import Problem
from benchmirt.irt.start import MIN_PILOT_ITEMS, sample_items
from benchmirt.irt.state import State, to_posterior
from benchmirt.irt.subsets import on_items, on_models
from benchmirt.posterior import Axes, Posterior
from benchmirt.progress import track
from benchmirt.responses.parts import Part, divide, grouping_columns, part_means

MIN_CLUSTERS = 40  # With fewer items, a refit on half of them says more about the prior than about sampling.
SAMPLE_ITEMS = 3000  # Larger studies refit on a smaller share of their items, and scale the spread to match.
MIN_SAMPLE_CLUSTERS = 20  # Per benchmark.
MIN_MODELS = 6  # Beyond the number of dimensions; a draw from fewer may not span them.
SAMPLE_MODELS = 250
TOLERANCE = 2e-5
ENOUGH_NATS = 2.0  # Per round. A refit climbs about half a nat per parameter, so hundreds in all.
MAX_ROUNDS = 12


def resample(problem: Problem, state: State, fitted: Fitted, n: int, rng: np.random.Generator) -> Resamples:
    enough = sum(block.clusters.max() + 1 for block in problem.responses.blocks) >= MIN_CLUSTERS
    ability = _over_items(problem, state, fitted, n, rng) if enough else None
    varied = len(fitted.kin) >= MIN_MODELS + fitted.posterior.n_dims
    return Resamples(ability, _over_models(problem, state, fitted, n, rng) if varied else {})


def refit(problem: Problem, state: State, fitted: Fitted, rows: Array | slice = slice(None)) -> Posterior:
    """On the reported axes, as nearly as its abilities allow: the solver is free to turn."""
    tolerance = max(TOLERANCE, ENOUGH_NATS / problem.n_cells)
    # Refitting thresholds and the like would take a second pass, and changes the spread by a tenth at most.
    found = to_posterior(problem, climb(problem, state, tolerance, MAX_ROUNDS, move_shapes=False).state)
    if problem.design.structure != "exploratory":
        return found.on_axes(fitted.axes)
    centre = found.ability.mean(0)
    return found.on_axes(
        Axes(centre, np.linalg.lstsq(found.ability - centre, fitted.posterior.ability[rows], rcond=None)[0].T)
    )


def _rescaled(draws: list[Array], estimate: Array, scale: float) -> Array:
    stacked = np.stack(draws)
    return np.asarray(estimate + scale * (stacked - stacked.mean(0)), np.float32)


def _subsample_scale(share: float) -> float:
    """Turns how far a share of the data strays from the whole into how far the whole strays from the truth."""
    return float(np.sqrt(share / (1 - share)))


def _over_items(problem: Problem, state: State, fitted: Fitted, n: int, rng: np.random.Generator) -> Array:
    responses, rotates = problem.responses, problem.design.structure == "exploratory"
    sizes = np.array([block.clusters.max() + 1 for block in responses.blocks])
    share = min(0.5, max(SAMPLE_ITEMS / responses.n_items, MIN_SAMPLE_CLUSTERS / sizes.min()))
    parts = rotation_parts(responses, fitted.posterior.n_dims)
    draws = []
    for _ in track(range(n), "Resampling items"):
        picks = [rng.permutation(size) < max(int(share * size + rng.random()), 1) for size in sizes]
        chosen = [pick[block.clusters] for pick, block in zip(picks, responses.blocks, strict=True)]
        found = refit(*on_items(problem, state, [np.flatnonzero(mask) for mask in chosen], weigh_up=True), fitted)
        axes = matching_axes(found, _within(parts, np.concatenate(chosen)), rotates)
        draws.append(axes.abilities(found.ability))
    return _rescaled(draws, fitted.posterior.ability, _subsample_scale(share))


def _within(parts: list[Part], chosen: Array) -> list[Part]:
    position = np.cumsum(chosen) - 1
    return [replace(part, items=position[part.items[chosen[part.items]]]) for part in parts if chosen[part.items].any()]


def _witness_items(problem: Problem, parts: list[Part]) -> Array:
    """True for enough items of every part to show how its loadings move. Only their spread is used."""
    chosen = np.full(problem.responses.n_items, problem.responses.n_items <= 2 * SAMPLE_ITEMS)
    for span, within in zip(problem.responses.spans, sample_items(problem, 2 * SAMPLE_ITEMS), strict=True):
        chosen[span.start + within] = True
    for part in parts:
        if chosen[part.items].sum() < MIN_PILOT_ITEMS:
            chosen[part.items[evenly_spaced(len(part.items), MIN_PILOT_ITEMS)]] = True
    return chosen


def _over_models(problem: Problem, state: State, fitted: Fitted, n: int, rng: np.random.Generator) -> dict[str, Array]:
    responses, rotates = problem.responses, problem.design.structure == "exploratory"
    units = resampling_units(fitted.kin)
    n_units = int(units.max()) + 1
    share = SAMPLE_MODELS / len(units)
    thin = share < 0.5 and share * n_units >= MIN_CLUSTERS
    parts = rotation_parts(responses, fitted.posterior.n_dims)
    divisions = {column: divide(responses, column) for column in ["", *grouping_columns(responses)]}
    chosen = _witness_items(problem, [part for division in divisions.values() for part in division])
    problem, state = on_items(problem, state, [np.flatnonzero(chosen[span]) for span in responses.spans], weigh_up=True)
    parts, sampled = (
        _within(parts, chosen),
        {column: _within(division, chosen) for column, division in divisions.items()},
    )
    draws: dict[str, list[Array]] = {column: [] for column in divisions}
    for _ in track(range(n), "Resampling models"):
        weights = None
        if thin:
            keep = (rng.permutation(n_units) < share * n_units)[units]
            found = refit(*on_models(problem, state, keep), fitted, keep)
        else:
            weights = resample_counts(units, 1, rng)[0]
            found = refit(problem.with_model_counts(weights), state, fitted)
        found = found.on_axes(matching_axes(found, parts, rotates, weights))
        for column, division in sampled.items():
            draws[column].append(_loadings(found, division, weights))
    scale = _subsample_scale(share) if thin else 1.0
    return {
        column: _rescaled(each, _loadings(fitted.posterior, divisions[column]), scale) for column, each in draws.items()
    }


def _loadings(posterior: Posterior, parts: list[Part], weights: Array | None = None) -> Array:
    return standardised(part_means(posterior.slope, parts), posterior.ability_spread(weights))
