"""`extend`: a fit in which the study's own models and items are frozen."""

from dataclasses import dataclass, replace

import numpy as np

from benchmirt.analysis.ageing.changes import standing
from benchmirt.analysis.checks.drift import drift_warnings
from benchmirt.analysis.checks.suspects import find_suspect_runs
from benchmirt.analysis.checks.warnings import data_warnings, suspect_warnings
from benchmirt.analysis.models.families import count_copies, find_families, find_twins
from benchmirt.analysis.study import Analysis
from benchmirt.bank.matching import for_extension
from benchmirt.bank.protocol import check_scores
from benchmirt.common.arrays import Array
from benchmirt.common.errors import WARNING, InputError
from benchmirt.common.options import option
from benchmirt.common.phrases import listing
from benchmirt.data.designs import Design, make_design
from benchmirt.data.links import connected_groups, loose_groups
from benchmirt.data.responses import Responses
from benchmirt.estimation.feasibility import check_enough, check_size
from benchmirt.estimation.resampling import resample
from benchmirt.estimation.suspect_runs import follow_suspect_runs, set_aside
from benchmirt.inference.natural.ascent import Outcome
from benchmirt.inference.runtime import isolated
from benchmirt.inference.start import finish, first_runs, with_items
from benchmirt.model.problem import Problem, build_problem, likelihoods_for
from benchmirt.model.state import State, from_posterior, to_posterior
from benchmirt.posterior.findings import Finding
from benchmirt.posterior.levels import Levels, unlinked
from benchmirt.posterior.solution import Solution
from benchmirt.readers.merging import merge

START_SHARE = 0.1  # Of a prior's covariance. The whole of it would flatten every item's curve.
BEYOND = 0.25  # Of a model's standard error: more than the solver leaves between two with the same answers.
WIDENINGS = 3
SUSPECT_KINDS = ("outlier", "all_wrong", "all_right")


@dataclass(frozen=True, eq=False)
class Places:
    """Where the old study's models, blocks and items lie in the merged one."""

    models: Array
    blocks: Array
    items: Array

    @classmethod
    def of(cls, old: Responses, merged: Responses) -> "Places":
        keys = [(block.benchmark, block.judge) for block in merged.blocks]
        blocks = np.array([keys.index((block.benchmark, block.judge)) for block in old.blocks])
        items = [
            merged.spans[n].start + merged.blocks[n].items.get_indexer(block.items)
            for n, block in zip(blocks, old.blocks, strict=True)
        ]
        return cls(merged.models.get_indexer(old.models), blocks, np.concatenate(items))


def _corrected_runs(old: Responses, new: Responses, allowed: bool) -> Array:
    """(old models, old blocks): the runs in which the input has another score for an item."""
    corrected, keys = np.zeros(old.answered.shape, bool), [(block.benchmark, block.judge) for block in old.blocks]
    for block in (block for block in new.blocks if (block.benchmark, block.judge) in keys):
        fitted = old.blocks[n := keys.index((block.benchmark, block.judge))]
        rows, items = old.models.get_indexer(new.models[block.rows]), fitted.items.get_indexer(block.items)
        before = fitted.of_models(rows[rows >= 0])[0][items[items >= 0]]
        now = block.of_models(block.rows[rows >= 0])[0][items >= 0]
        corrected[rows[rows >= 0], n] = (~np.isclose(before, now, rtol=1e-6, atol=0) & ~np.isnan(before + now)).any(0)
    for row, n in np.argwhere(corrected)[: int(not allowed)]:
        raise InputError(
            f"The saved fit already has a run of {old.models[row]} on {old.benchmarks[n]}, with other scores. If this "
            f"one corrects it, pass {option('replace', True)}. If it is another model, give it another name."
        )
    return corrected


def _replacing(old: Responses, new: Responses, corrected: Array) -> Responses:
    """A corrected run takes the whole of the old one's place."""
    merged = merge(old.without_runs(corrected), new)
    places = Places.of(old, merged)
    now = merged.answered[np.ix_(places.models, places.blocks)]
    for row, n in np.argwhere(corrected & (now < old.answered)):
        note = (
            f"{WARNING}the corrected run of {old.models[row]} on {old.benchmarks[n]} has {now[row, n]:,} items, in "
            f"place of {old.answered[row, n]:,}. The others now count as not run."
        )
        merged = replace(merged, notes=(*merged.notes, note))
    return merged


def _check(old: Responses, merged: Responses, places: Places, new: Responses) -> None:
    if merged.n_scores == old.n_scores:
        raise InputError("The fit already has every score of the input. Pass new models, items or benchmarks.")
    for block in (merged.blocks[n] for n in places.blocks):
        check_scores(block, *block.of_models(block.rows))
        known = block.scores[block.known()]
        if block.scale.levels and len(between := known[~np.isin(known.astype(float), block.scale.levels)]):
            raise InputError(
                f"A new score on {block.name} is {between[0]:g}, a grade that no fitted model got. Fit all the "
                "models afresh."
            )
    groups = connected_groups(merged)
    if len(apart := merged.models[~np.isin(groups, groups[places.models])]):
        first, known = new.blocks[0], old.blocks[0]
        raise InputError(
            f"No model or item links {listing(apart, 3)} to the fit: the input has, say, {first.items[0]} of "
            f"{first.name}, where the fit has {known.items[0]} of {known.name}. Spell them alike, or run a fitted "
            "model on the new items."
        )


def _levels(problem: Problem, old: Levels, places: Places) -> Levels:
    """The old models and benchmarks in their places, and the new ones at their priors."""
    (observed, precision), (n_models, n_benchmarks) = first_runs(problem), problem.responses.answered.shape

    def placed(name: str, prior: Array, at: Array, size: int) -> Array:
        values = np.repeat(prior[None], size, 0)
        values[at] = getattr(old, name)
        return values

    scale, free = placed("scale", old.usual_scale[0], places.blocks, n_benchmarks), problem.design.free_loadings
    loading = np.where(free, old.usual_loading, problem.design.structure.fixed_slope)
    loading_cov = old.loading_spread * (free[:, :, None] & free[:, None]) * START_SHARE
    loading[places.blocks], loading_cov[places.blocks] = old.loading, old.loading_cov
    return replace(
        old,
        latent=placed("latent", 0 * old.spread[0], places.models, n_models),
        latent_cov=placed("latent_cov", START_SHARE * old.spread, places.models, n_models),
        loading=loading,
        loading_cov=loading_cov,
        scale=scale * problem.design.has_own,
        own_mean=np.zeros(observed.shape),
        own_variance=np.tile(scale**2 * problem.design.has_own, (n_models, 1)),
        observed=observed,
        precision=precision,
        coupling=np.zeros((n_models, n_benchmarks, old.n_styles)),
        **unlinked(n_models, n_benchmarks, old.n_styles),
    )


def _start(problem: Problem, before: Solution, places: Places) -> State:
    """The old parameters in their places, and a first guess at the rest."""
    old_problem = build_problem(before.responses, make_design(before.spec, before.responses))
    old, spans = from_posterior(old_problem, before.posterior, before.shapes), problem.responses.spans
    state = with_items(problem, _levels(problem, old.levels, places))
    auxiliaries, group_cov = list(map(np.copy, state.auxiliaries)), np.tile(old.pooled_cov, (len(spans), 1, 1))
    for n, saved in zip(places.blocks, old.auxiliaries, strict=True):
        within = places.items[(places.items >= spans[n].start) & (places.items < spans[n].stop)] - spans[n].start
        auxiliaries[n][np.r_[0, within + 1][: len(saved)]] = saved
    item, item_cov, group_mean = state.item.copy(), state.item_cov.copy(), state.group_mean.copy()
    item[:, places.items], item_cov[..., places.items] = old.item, old.item_cov
    group_mean[places.blocks], group_cov[places.blocks] = old.group_mean, old.group_cov
    return State(state.levels, item, item_cov, group_mean, group_cov, old.pooled_cov, state.pull, tuple(auxiliaries))


def _placed(problem: Problem, start: State, added: Array) -> Outcome[State]:
    """Newcomers are no sample of the old models. If one lies beyond them all, their prior widens to match."""
    outcome, usual = finish(problem, start), start.levels.spread
    levels, n = outcome.state.levels, start.levels.n_abilities
    new, old = levels.ability[added], levels.ability[~added]
    margin = BEYOND * np.sqrt(levels.latent_cov[added].diagonal(0, 1, 2)[:, :n])
    beyond = (new - margin > old.max(0, initial=-np.inf)) | (new + margin < old.min(0, initial=np.inf))
    for _ in range(WIDENINGS if beyond.any() else 0):
        levels = outcome.state.levels
        values, axes = np.linalg.eigh(
            np.linalg.solve(
                root := np.linalg.cholesky(usual[:n, :n]),
                np.linalg.solve(root, levels.ability_moments[added, :n, :n].mean(0)).T,
            )
        )
        spread = usual.copy()
        spread[:n, :n] = (root @ axes * values.clip(min=1)) @ (root @ axes).T
        if np.allclose(spread, levels.spread, atol=0.1, rtol=0.05):
            break
        outcome = finish(problem, replace(outcome.state, levels=replace(levels, spread=spread)))
    return replace(outcome, state=replace(outcome.state, levels=replace(outcome.state.levels, spread=usual)))


def _design(before: Solution, responses: Responses, places: Places) -> Design:
    design, levels = make_design(before.spec, responses, before.n_fitted), before.posterior.levels
    if design.labels != make_design(before.spec, before.responses, before.n_fitted).labels:
        raise InputError("The input's claims would add a dimension to the spec. Fit all the benchmarks afresh.")
    scale = np.full(len(responses.blocks), not design.structure.textbook, float)
    scale[places.blocks] = levels.scale
    return design.like(scale, levels.n_abilities)


def extend(before: Solution, new: Responses, corrects: bool = False) -> Solution:
    policy = before.provenance.suspect_runs
    for part in (before.responses, new):
        part.require_items("Extending a fit")
    new, adjustments = for_extension(before.responses, new)
    corrected = _corrected_runs(before.responses, new, corrects)
    responses, again = _replacing(before.responses, new, corrected), corrected.any(1)
    places = Places.of(before.responses, responses)
    _check(before.responses.without_runs(corrected), responses, places, new)
    check_enough(responses, before.n_fitted)
    check_size(responses, before.n_fitted, "natural")
    with isolated(before.provenance.seed):
        old_runs = np.zeros(responses.answered.shape, bool)
        old_runs[np.ix_(places.models, places.blocks)] = (before.responses.answered > 0) & ~corrected
        suspects = [run for run in find_suspect_runs(responses) if not old_runs[run.row, run.block]]
        gone = {(before.responses.models[row], before.responses.benchmarks[n]) for row, n in np.argwhere(corrected)}
        suspicions = [
            warning
            for warning in before.provenance.warnings
            if warning.kind in SUSPECT_KINDS
            and not all((warning.model, name) in gone for name in warning.figures.get("on", [warning.benchmark]))
        ]
        suspicions += suspect_warnings(responses, suspects, policy)
        responses, marked = set_aside(responses, suspects, policy)
        places = Places.of(before.responses, responses)
        marked[np.ix_(places.models, places.blocks)] |= before.set_aside & ~corrected
        if before.responses.copies is not None:
            responses = replace(responses, copies=count_copies(responses.without_runs(marked)))
        sound = responses.without_runs(marked)
        added = ~np.isin(np.arange(len(responses.models)), places.models[~again])
        design, old_items = _design(before, responses, places), np.isin(np.arange(responses.n_items), places.items)
        problem = build_problem(sound, design, "cpu", likelihoods_for(responses, design)).freezing(~added, old_items)
        outcome = _placed(problem, _start(problem, before, places), added)

        posterior = to_posterior(problem, outcome.state, before.posterior.axes)
        twins, trace = find_twins(sound, posterior), list(outcome.trace)
        provenance = replace(
            before.provenance, method="natural", converged=outcome.converged, trace=trace, diagnostics={}
        )
        families = find_families(sound, posterior, twins)
        solution = Solution(
            responses, before.spec, posterior, list(outcome.state.auxiliaries), families, marked, provenance
        )
        warnings = [Finding("not_converged")] * (not outcome.converged) + [*adjustments]
        warnings += [
            *drift_warnings(solution, added, old_items),
            *data_warnings(solution, twins, suspicions, loose_groups(solution.sound)),
        ]
        resamples = resample(replace(problem, frozen=None), solution, before.resamples.count)
        levels = follow_suspect_runs(problem, outcome.state, responses, marked)
    earlier = standing(before, Analysis(before).rank, before.responses.models[again].tolist())
    posterior, provenance = replace(posterior, levels=levels), replace(provenance, warnings=warnings, before=earlier)
    return replace(solution, posterior=posterior, provenance=provenance, resamples=resamples)
