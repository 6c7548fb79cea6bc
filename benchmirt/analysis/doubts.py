"""Doubts about the data: the rows of the `warnings` table."""

from collections.abc import Iterator

import numpy as np

from benchmirt.analysis.kinship import Twins, components, connected_groups
from benchmirt.analysis.scores import Scores, part_scores
from benchmirt.analysis.statistics import robust_fit
from benchmirt.arrays import Array, known_mean, logit, ratio, sigmoid
from benchmirt.fitted import Doubt
from benchmirt.phrases import count, listing
from benchmirt.responses.parts import divide
from benchmirt.responses.table import Responses

ENOUGH_MODELS = 30  # Below this, a correlation's 95% interval is wider than ±0.35.
OUTLIER_CUT = 4.5  # Robust standard deviations; normal errors pass it 7 times in a million.
MIN_OUTLIER_MODELS = 10
MIN_OUTLIER_GAP = 0.1  # Of the scale; a smaller gap is no broken run.
MAX_PREDICTORS = 4
EXTREME_CHANCE = 1e-4  # How unlikely a run of all-right or all-wrong answers must be.
LONG_TEST = 100
SIGNAL_CUT = 3.5  # Standard errors by which models' scores must vary more than sampling makes them.


def data_doubts(responses: Responses, twins: Twins, kin: Array) -> list[Doubt]:
    scores = part_scores(responses, divide(responses))
    extreme = list(_extremes(responses))
    return [
        *_no_signal(scores),
        *_disconnected(responses),
        *_few_models(len(responses.models), int(kin.max()) + 1),
        *extreme,
        *_outliers(responses, scores, {doubt.model for doubt in extreme if not doubt.benchmark}),
        *_twins(responses, twins),
    ]


def _no_signal(scores: Scores) -> Iterator[Doubt]:
    n_models = (scores.answered > 0).sum(0)
    spread = ratio(scores.variance, known_mean(scores.noise, 0), np.inf)
    varies = scores.variance > 0
    # Wilson and Hilferty's normal approximation to a chi-square.
    step = 2 / (9 * np.maximum(n_models[varies] - 1, 1))
    z = (np.cbrt(spread[varies]) - 1 + step) / np.sqrt(step)
    if not np.isnan(z).all() and np.nanmax(z) < SIGNAL_CUT and np.nansum(z) < SIGNAL_CUT * np.sqrt(len(z)):
        yield Doubt(
            "no_signal",
            "",
            "",
            "The models' scores differ little more than by chance, so dimensions and ranks may mean nothing. "
            "Check that scores are joined to the right models, or add items and more varied models.",
        )


def _disconnected(responses: Responses) -> Iterator[Doubt]:
    groups = connected_groups(responses)
    for group in range(1, groups.max() + 1):
        members = groups == group
        ran = [name for name, n in zip(responses.benchmarks, responses.answered[members].sum(0), strict=True) if n]
        yield Doubt(
            "disconnected",
            responses.models[members][0] if members.sum() == 1 else "",
            ran[0] if len(ran) == 1 else "",
            f"Group {group + 1} ({count(members.sum(), 'model')} on {listing(ran)}: "
            f"{listing(responses.models[members], 2)}) "
            "shares no item with the other models. Its abilities cannot be compared with theirs, and it is ranked "
            "apart. Run some models on both sides, or use --exclude-benchmark.",
        )


def _few_models(n_models: int, n_independent: int) -> Iterator[Doubt]:
    if n_independent < ENOUGH_MODELS:
        related = f", or {n_independent} once twins and families count as one," if n_independent < n_models else ""
        yield Doubt(
            "few_models",
            "",
            "",
            f"{count(n_models, 'model')}{related} can be ranked, but say little about dimensions, about what a "
            f"benchmark measures or about single items. Those need {ENOUGH_MODELS} or more unrelated models.",
        )


def _extremes(responses: Responses) -> Iterator[Doubt]:
    found: dict[tuple[str, int], list[tuple[str, int]]] = {}
    for block in responses.blocks:
        means = known_mean(block.unit(), 0)
        for kind, share in (("all_right", means), ("all_wrong", 1 - means)):
            # Unlikely even for the models that come nearest to it.
            rate = max(np.quantile(share[share < 1], 0.9, method="lower"), 0.5) if (share < 1).any() else 1.0
            unlikely = rate**block.answered < EXTREME_CHANCE
            if kind == "all_wrong":  # The commoner fault; on a long test, a middling model's rate is evidence enough.
                unlikely |= (block.answered >= LONG_TEST) & (np.median(share) ** block.answered < EXTREME_CHANCE)
            for column in np.flatnonzero((share == 1) & unlikely):
                found.setdefault((kind, block.rows[column]), []).append((block.name, block.answered[column]))
    for (kind, row), places in sorted(found.items(), key=lambda entry: -sum(n for _, n in entry[1])):
        model, names = responses.models[row], [name for name, _ in places]
        end, cause = (
            ("best", "leaked answers or a scoring fault")
            if kind == "all_right"
            else ("worst", "a failed run or a scoring fault")
        )
        yield Doubt(
            kind,
            model,
            names[0] if len(names) == 1 else "",
            f"{model} has the {end} possible score on all {sum(n for _, n in places):,} items of {listing(names, 4)}, "
            f"which may mean {cause}. Check its logs; --exclude-model leaves it out.",
        )


def _outliers(responses: Responses, scores: Scores, explained: set[str]) -> Iterator[Doubt]:
    """Predict each benchmark from the model's others, since a fitted dimension can absorb a broken run."""
    shares = (scores.mean.clip(0, 1) * scores.answered + 0.5) / (scores.answered + 1)
    logits = logit(shares)
    noise = np.fmax(scores.noise / (shares * (1 - shares)) ** 2, ratio(0.5, scores.answered * shares * (1 - shares)))
    centred = logits - known_mean(logits, 0)
    standard = ratio(centred, np.sqrt(known_mean(centred**2, 0)))
    found: dict[int, list[tuple[float, int, float]]] = {}
    for n in range(logits.shape[1]):
        others = np.delete(standard, n, 1)
        rows = np.flatnonzero(~np.isnan(logits[:, n]) & ~np.isnan(others).all(1))
        if len(rows) < MIN_OUTLIER_MODELS:
            continue
        others = others[rows][:, ~np.isnan(others[rows]).all(0)]
        others = np.where(np.isnan(others), known_mean(others, 1)[:, None], others)
        left, sizes, _ = np.linalg.svd(others - others.mean(0), full_matrices=False)
        predictors = left[:, sizes > 1e-8][:, : min(MAX_PREDICTORS, len(rows) // MIN_OUTLIER_MODELS)]
        residuals, _, scale = robust_fit(
            np.column_stack([np.ones(len(rows)), predictors]), logits[rows, n], noise[rows, n]
        )
        expected = sigmoid(logits[rows, n] - residuals)
        z = residuals / np.sqrt(
            scale**2 + np.minimum(noise[rows, n], ratio(1, scores.answered[rows, n] * expected * (1 - expected), 1))
        )
        for at in np.flatnonzero((np.abs(z) > OUTLIER_CUT) & (np.abs(expected - shares[rows, n]) > MIN_OUTLIER_GAP)):
            found.setdefault(rows[at], []).append((z[at], n, expected[at]))
    for row, cases in sorted(found.items(), key=lambda entry: -max(abs(case[0]) for case in entry[1])):
        model = responses.models[row]
        low = [case for case in cases if case[0] < 0]  # A broken run also makes the model's sound ones look high.
        for z_score, n, usual in [] if model in explained else low or cases:
            block = responses.blocks[n]
            cause = "a failed run, a parsing fault or a real gap" if z_score < 0 else "leaked answers or a speciality"
            yield Doubt(
                "outlier",
                model,
                block.name,
                f"{model} scores {float(block.scale.from_unit(scores.mean[row, n])):.2f} on {block.name}, "
                "where its other "
                f"benchmarks predict {float(block.scale.from_unit(np.asarray(usual))):.2f}. That may be {cause}. "
                "Check its logs; "
                "--exclude-model leaves it out.",
            )


def _twins(responses: Responses, twins: Twins) -> Iterator[Doubt]:
    codes = components(len(responses.models), twins.pairs.tolist())
    of_pair = codes[twins.pairs[:, 0]]
    for code in np.unique(of_pair):
        names = responses.models[codes == code]
        on = [name for name, alike in zip(responses.benchmarks, twins.on[of_pair == code].any(0), strict=True) if alike]
        who = listing(names, 8) if len(names) == 2 else f"Pairs among {listing(names, 8)}"
        yield Doubt(
            "twins",
            names[0],
            on[0] if len(on) == 1 else "",
            f"{who} give the same answers on {listing(on, 4)}, or very nearly: they may be one model or one run under "
            "two names. --exclude-model leaves one out.",
        )
