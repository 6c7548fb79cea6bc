"""`score`: new models on the saved scale."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from benchmirt.analysis.audit import Audit
from benchmirt.analysis.ranks import MIN_EVIDENCE, OVERALL, OVERALL_LABEL, evidence_shares
from benchmirt.arrays import Z95, Array, ratio
from benchmirt.errors import InputError
from benchmirt.fitted import Fitted
from benchmirt.irt.scoring import Answers
from benchmirt.phrases import count, listing
from benchmirt.responses.scales import counts_successes
from benchmirt.responses.table import Block, Responses
from benchmirt.specs import TEXTBOOK
from benchmirt.workflow.banks import STRONGEST, Banks, bank_of
from benchmirt.workflow.placement import Placed, place_abilities, place_scores, try_fold

MIN_CALIBRATION = 20  # Errors needed to tell a 95% bound.
UNCALIBRATED_REACH = 2 * Z95
MISFIT_MARGIN = 1.2  # Over the 99th percentile of left-out models' misfit.
MAX_ITEM_SETS = 8  # With more distinct sets of answered items, one calibration on their union serves all.
ITEMS_TO_COUNT = 3  # Answers on a benchmark before it counts as run.


@dataclass(frozen=True, eq=False)
class Newcomers:
    models: list[str]
    answers: list[Answers]
    doubts: list[str] = field(default_factory=list)

    @property
    def answered(self) -> Array:
        return np.array([(~np.isnan(given.unit)).sum(0) for given in self.answers]).T


def _counterpart(block: Block, fitted: Fitted, new: Responses) -> Block | None:
    """Scores of another judge are not on the saved scale."""
    same = [other for other in new.blocks if other.benchmark == block.benchmark]
    if len(fitted.responses.blocks) == len(new.blocks) == 1 and not new.blocks[0].named:
        same = list(new.blocks)
    alone = block.name == block.benchmark and len(same) == 1
    return next(
        (other for other in same if other.judge == block.judge or (alone and not (other.judge and block.judge))), None
    )


def _check_scores(block: Block, scores: Array, trials: Array, doubts: list[str]) -> None:
    scale, known = block.scale, scores[~np.isnan(scores)]
    wrong = known[(known < scale.low) | (known > scale.high)]
    uncounted = scale.likelihood == "binomial" and not counts_successes(scale.to_unit(scores), trials)
    if scale.likelihood == "bernoulli" or uncounted:
        wrong = known[(known != scale.low) & (known != scale.high)]
    if len(wrong):
        raise InputError(
            f"A new model scores {wrong[0]:g} on {block.name}, which was fitted as {scale.describe()}. Score it as "
            "the fitted models were, with `trials` for pass rates; or fit again with the new model included."
        )
    if scale.levels and (off := ~np.isclose(known[:, None], scale.levels).any(1)).any():
        doubts.append(
            f"{block.name}: {count(off.sum(), 'score')} such as {known[off][0]:g} inform ability as the nearest "
            "fitted grade."
        )


def match_answers(fitted: Fitted, new: Responses) -> Newcomers:
    answers, doubts, matched = [], [], dict.fromkeys(new.benchmarks, 0)  # type: ignore[var-annotated]
    for block in fitted.responses.blocks:
        other = _counterpart(block, fitted, new)
        found = block.items.get_indexer(other.items) if other else np.zeros(0, int)
        scores, trials = np.full((2, int((found >= 0).sum()), len(new.models)), [[[np.nan]], [[1.0]]])
        if other:
            scores[:, other.rows], matched[other.name] = other.scores[found >= 0], len(scores)
            trials[:, other.rows] = 1 if other.trials is None else other.trials[found >= 0]
            _check_scores(block, scores, trials, doubts)
        answers.append(Answers(found[found >= 0], block.scale.to_unit(scores), trials))
    ran = Newcomers([], answers).answered.sum(1) > 0
    if not ran.any():
        first, known = new.blocks[0], fitted.responses.blocks[0]
        raise InputError(
            f"None of the input's {count(new.n_items, 'item')} is in the fit: it has, say, {first.items[0]} of "
            f"{first.name}, "
            f"where the fit has {known.items[0]} of {known.name}. Use the same benchmark names, item ids and judge."
        )
    if unknown := {b.name: len(b.items) - matched[b.name] for b in new.blocks if len(b.items) > matched[b.name]}:
        doubts.append(
            f"Ignored {count(sum(unknown.values()), 'item')} that the fit does not know "
            f"({listing(f'{k}: {v:,}' for k, v in unknown.items())})."
        )
    if not ran.all():
        doubts.append(f"Could not score {listing(new.models[~ran])}: no known item was answered.")
    return Newcomers(
        new.models[ran].tolist(),
        [Answers(a.within, a.unit[:, ran], None if a.trials is None else a.trials[:, ran]) for a in answers],
        doubts,
    )


def _bound(standardised: list[Array]) -> float:
    """The conformal 95% bound of errors, in units of their own standard deviations."""
    values = np.concatenate([np.zeros(0), *(part.ravel() for part in standardised)])
    values = np.sort(np.abs(values[~np.isnan(values)]))
    if len(values) < MIN_CALIBRATION:
        return np.nan
    return max(float(values[min(int(np.ceil(0.95 * (len(values) + 1))), len(values)) - 1]), Z95)


def _overall(fitted: Fitted, placed: Placed) -> tuple[Array, Array]:
    weights = fitted.responses.judge_shares / fitted.responses.judge_shares.sum()
    return placed.score @ weights, placed.sd @ weights  # As if errors moved together; calibration sets the scale.


def _calibrate(fitted: Fitted, banks: Banks, chosen: list[Array]) -> Array:
    """From left-out models on the same items: the bounds for ordinary and strong models, and the most misfit."""
    tried = [(fold.strongest, *try_fold(fitted.responses, fold, chosen)) for fold in banks.folds]
    usual, strong = (
        _bound([ratio(errors, p.sd) for strongest, p, errors in tried if strongest == kind]) for kind in (False, True)
    )
    misfits = np.concatenate([np.ones(1), *(placed.misfit for _, placed, _ in tried)])
    return np.array([usual, np.fmax(usual, strong), MISFIT_MARGIN * np.quantile(misfits, 0.99) if tried else np.inf])


def _calibrations(fitted: Fitted, banks: Banks, new: Newcomers) -> Array:
    """(models, 3), as in `_calibrate`."""
    known = np.concatenate([~np.isnan(given.unit) for given in new.answers])
    _, first, which = np.unique(known.T, axis=0, return_index=True, return_inverse=True)
    if len(first) > MAX_ITEM_SETS:
        return np.tile(_calibrate(fitted, banks, [given.within for given in new.answers]), (len(new.models), 1))
    found = [
        _calibrate(fitted, banks, [given.within[~np.isnan(given.unit[:, m])] for given in new.answers]) for m in first
    ]
    return np.asarray(np.array(found)[which.ravel()])


def place_newcomers(audit: Audit, banks: Banks, new: Newcomers) -> Placed:
    """With standard deviations that give 95% intervals. Adds to `new.doubts`."""
    fitted, placed = audit.fitted, place_scores(banks.whole, new.answers)
    usual, strong, most_misfit = _calibrations(fitted, banks, new).T
    overall, theirs = _overall(fitted, placed)[0], audit.overall
    reach = np.where(overall >= np.quantile(theirs, 1 - STRONGEST), strong, usual)
    if np.isnan(reach).any() and placed.sd.any():
        new.doubts.append(
            "Too few fitted models ran these items to check the intervals; they are the IRT model's, doubled."
        )
    if (beyond := (overall > theirs.max() + 1e-6) | (overall < theirs.min() - 1e-6)).any():
        new.doubts.append(
            f"{listing(np.array(new.models)[beyond])}: beyond every fitted model, so the estimates extrapolate. Run "
            "more items to confirm."
        )
    if (odd := placed.misfit > most_misfit).any():
        new.doubts.append(
            f"{listing(np.array(new.models)[odd])}: the answers do not fit the fitted models' pattern, so the "
            "estimates may be off. Check the run and its item ids."
        )
    return Placed(placed.score, placed.sd * np.nan_to_num(reach, nan=UNCALIBRATED_REACH)[:, None] / Z95, placed.misfit)


def score_table(fitted: Fitted, new: Newcomers, placed: Placed) -> pd.DataFrame:
    tables = []
    for n, block in enumerate(fitted.responses.blocks):
        score, reach = placed.score[:, n], Z95 * placed.sd[:, n]
        low, high = np.sort([block.scale.from_unit((score + side * reach).clip(0, 1)) for side in (-1, 1)], axis=0)
        table = pd.DataFrame({"model": new.models, "benchmark": block.name, "predicted": block.scale.from_unit(score)})
        tables.append(table.assign(low=low, high=high, n_items=new.answered[:, n]))
    return pd.concat(tables).sort_values("model", kind="stable", ignore_index=True)


def ability_table(audit: Audit, new: Newcomers, placed: Placed) -> pd.DataFrame:
    """Each new model is ranked among the fitted ones, but for a fitted one of the same name."""
    fitted = audit.fitted
    posterior, responses = fitted.posterior, fitted.responses
    bank = bank_of(fitted, posterior, fitted.guide)
    mean, cov = place_abilities(bank, responses, new.answers, fitted.spec.structure not in TEXTBOOK)
    # Resampling showed how much the posterior leaves out even when every item is answered.
    missed = np.median(audit.abilities.se**2 - posterior.ability_cov.diagonal(axis1=1, axis2=2), axis=0).clip(min=0)
    overall, overall_sd = _overall(fitted, placed)
    sampling = np.median(audit.rank.se[audit.rank.dimension == OVERALL])
    values = np.column_stack([mean, overall])
    errors = np.column_stack([np.sqrt(cov.diagonal(axis1=1, axis2=2) + missed), np.hypot(overall_sd, sampling)])
    sizes = [min(len(block.items), ITEMS_TO_COUNT) for block in responses.blocks]
    thin = evidence_shares(fitted, np.minimum(new.answered / sizes, 1)) < MIN_EVIDENCE
    others = responses.models.to_numpy(object) != np.array(new.models, object)[:, None]
    tables = []
    for n, name, label in [
        (-1, OVERALL, OVERALL_LABEL),
        *zip(range(posterior.n_dims), fitted.dimensions, fitted.record.labels, strict=False),
    ]:
        theirs, value, se = audit.overall if n < 0 else posterior.ability[:, n], values[:, n], errors[:, n]
        low, high = (np.clip(value + side * Z95 * se, *((0, 1) if n < 0 else (-np.inf, np.inf))) for side in (-1, 1))
        rank, rank_low, rank_high = (1 + ((theirs > at[:, None]) & others).sum(1) for at in (value, high, low))
        table = pd.DataFrame(
            {
                "model": new.models,
                "dimension": name,
                "label": label,
                "ability": value,
                "se": se,
                "low": low,
                "high": high,
            }
        )
        table = table.assign(rank=rank, rank_low=rank_low, rank_high=rank_high, n_items=new.answered.sum(1))
        tables.append(table.assign(flags=np.where(thin[:, n], "extrapolated", "")))
    return pd.concat(tables, ignore_index=True)
