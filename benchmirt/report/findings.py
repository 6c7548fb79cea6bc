"""The findings that matter most, as sentences that can be quoted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from benchmirt.analysis.audit import Audit
from benchmirt.analysis.doubts import ENOUGH_MODELS
from benchmirt.analysis.items import has_flag
from benchmirt.analysis.ranks import OVERALL
from benchmirt.analysis.verdicts import flag_sentences
from benchmirt.errors import WARNING
from benchmirt.fitted import Fitted
from benchmirt.phrases import count, listing

MAX_FINDINGS = 6
MAX_NAMED = 3  # Benchmarks that get a finding of their own.
SHORT_TEST = 20  # Items; with fewer, abilities are too far from normal for a Gaussian guide.
DISTINCT = 0.1  # A smaller spread of specific shares is no finding.
SERIOUS = ("off_claim", "reversed", "split")
SIMULATED = "These scores are simulated. They describe no real model or benchmark."
PLURALS = {
    "all_right": "perfect runs",
    "all_wrong": "runs without a right answer",
    "outlier": "outlying scores",
    "twins": "sets of twins",
    "disconnected": "disconnected groups",
}


@dataclass(frozen=True)
class Summary:
    """The first screen, in any medium."""

    data: str
    simulated: str
    headline: str
    findings: list[str]
    cautions: list[str]


def summarise(audit: Audit) -> Summary:
    responses = audit.fitted.responses
    always = [*_leader(audit), _uninformative(audit)]
    others = (
        []
        if _no_signal(audit.fitted)
        else [
            *_serious(audit),
            *audit.judges["message"],
            *audit.follow_ups,
            *_wrong_keys(audit),
            *_weak(audit),
            *_distinct(audit),
            *_resolution(audit),
        ]
    )
    others = others[: MAX_FINDINGS - len(always)]
    return Summary(
        responses.summary(),
        SIMULATED * responses.simulated,
        headline(audit.fitted),
        [*others, *always],
        list(cautions(audit.fitted)),
    )


def _no_signal(fitted: Fitted) -> bool:
    return any(doubt.kind == "no_signal" for doubt in fitted.record.doubts)


def headline(fitted: Fitted) -> str:
    if _no_signal(fitted):
        return "The scores show no clear ability: the models differ little more than by chance."
    record, n_dims = fitted.record, fitted.posterior.n_dims
    names = listing([f"{name} ({label})" for name, label in zip(fitted.dimensions, record.labels, strict=True)], 8)
    if not record.dims_chosen:
        text = f"The fit has {count(n_dims, 'dimension')}, as asked: {names}."
    elif len(record.trials) < 2:
        text = f"The data is too small to look for more than one dimension: {names}."
    else:
        text = f"Among these models, the scores support {count(n_dims, 'dimension')}: {names}."
    pairs = [round(fitted.correlation[a, b], 2) + 0 for a in range(n_dims) for b in range(a)]
    if len(pairs) > 1:
        return f"{text} They correlate at {min(pairs):.2f} to {max(pairs):.2f}."
    return f"{text} They correlate at {pairs[0]:.2f}." if pairs else text


def _serious(audit: Audit) -> Iterator[str]:
    flagged = [profile for profile in audit.profiles() if set(profile.flags) & set(SERIOUS)]
    flagged.sort(
        key=lambda p: -(abs(p.claim_test.other) - abs(p.claim_test.own) if p.claim_test and p.claim_test.off else 0)
    )
    named = flagged if len(flagged) <= MAX_NAMED else flagged[: MAX_NAMED - 1]
    for profile in named:
        said = [sentence for flag, sentence in flag_sentences(profile).items() if flag in SERIOUS]
        yield f"{profile.part.name} {'. It '.join(said)}."
    if rest := flagged[len(named) :]:
        kinds = {"off_claim": "off its claim", "reversed": "reversed", "split": "split"}
        notes = [f"{p.part.name} ({', '.join(kinds[flag] for flag in p.flags if flag in kinds)})" for p in rest]
        yield f"{len(rest)} more benchmarks need a look: {listing(notes, 4)}."


def _weak(audit: Audit) -> Iterator[str]:
    endings = {
        "saturated": "saturated: a quarter of the models or more are within 5% of the best possible score",
        "unreliable": "too noisy to rank these models alone (reliability under 0.7)",
        "redundant": "redundant: another benchmark here tells almost the same",
    }
    for flag, ending in endings.items():
        if names := [profile.part.name for profile in audit.profiles() if flag in profile.flags]:
            yield f"{listing(names, 4)} {'is' if len(names) == 1 else 'are each'} {ending}."


def _distinct(audit: Audit) -> Iterator[str]:
    ranked = sorted(
        (p for p in audit.profiles() if p.shares[1] >= 0 and p.n_models >= ENOUGH_MODELS),
        key=lambda profile: profile.shares[1],
    )
    if len(ranked) > 1 and ranked[-1].shares[1] - ranked[0].shares[1] >= DISTINCT:
        least, most = ranked[0], ranked[-1]
        yield (
            f"About {most.shares[1]:.0%} of the variance of {most.part.name}'s scores is its own, explained neither by "
            f"the other benchmarks nor by noise. For {least.part.name} that share is {least.shares[1]:.0%}."
        )


def _resolution(audit: Audit) -> Iterator[str]:
    profiles, blocks = [p for p in audit.profiles() if p.min_gap > 0], audit.fitted.responses.blocks
    if profiles:
        coarsest = max(profiles, key=lambda profile: profile.min_gap / blocks[profile.part.block].scale.span)
        yield (
            f"On {coarsest.part.name}, two models' scores must differ by about {coarsest.min_gap:.2g} before the gap "
            "is more than item sampling."
        )


def _wrong_keys(audit: Audit) -> Iterator[str]:
    if n := int(has_flag(audit.items, "reversed").sum()):
        yield (
            f"On {count(n, 'item')}, models that are better at the rest of the benchmark do worse. Those are "
            "leads to wrong "
            "answer keys."
        )


def _leader(audit: Audit) -> Iterator[str]:
    ranks = audit.rank[audit.rank["dimension"] == OVERALL]
    among = " in the largest connected group" * int(ranks["group"].max() > 1)
    ranks = ranks[ranks["group"] == 1]
    best, rivals = ranks.iloc[0], ranks["model"].iloc[1:][ranks["rank_low"].iloc[1:] == 1]
    text = f"{best['model']} has the highest mean benchmark score{among} ({best['ability']:.3f} on a 0-1 scale"
    text += ", mostly predicted)" if best["flags"] else ")"
    if len(rivals):
        yield f"{text}, but on other items {listing(rivals, 2, 'or')} could be first."
    else:
        yield (
            f"{text}, and its lead is beyond item sampling."
            if best["rank_high"] == 1
            else f"{text}, though its lead is not sure."
        )


def _uninformative(audit: Audit) -> str:
    items = audit.items
    counts = items.groupby("benchmark", sort=False)["uninformative"].agg(["sum", "size"]).query("sum > 0")
    if counts.empty:
        unjudged = has_flag(items, "too_few_models").mean() > 0.5
        return (
            "Too few models ran the items to say which are uninformative."
            if unjudged
            else "No item is surely uninformative about these models."
        )
    counts = counts.sort_values("sum", ascending=False, kind="stable")
    where = listing([f"{name} {n:,} of {size:,}" for name, n, size in counts.itertuples()], 5)
    total = int(counts["sum"].sum())
    share = f"{total / len(items):.0%}" if 100 * total >= len(items) else "under 1%"
    text = (
        f"{total:,} of {count(len(items), 'item')} ({share}) tell{'s' * (total == 1)} little about "
        "these models, being too easy, unsolved or flat"
    )
    return f"{text}: {where}." if len(audit.fitted.responses.blocks) > 1 else f"{text}."


def cautions(fitted: Fitted) -> Iterator[str]:
    """The first warning of each kind, or all if they are few."""
    doubts = fitted.record.doubts
    totals, shown = Counter(doubt.kind for doubt in doubts), set()
    for doubt in doubts:
        if len(doubts) <= 4:
            yield doubt.message
        elif doubt.kind not in shown:
            shown.add(doubt.kind)
            many = f" (One of {totals[doubt.kind]:,} {PLURALS.get(doubt.kind, 'such warnings')}.)" * (
                totals[doubt.kind] > 1
            )
            yield doubt.message + many
    if n_noted := sum(note.startswith(WARNING) for note in fitted.responses.notes):
        yield f"Reading the input gave {count(n_noted, 'warning')}; see What was read, in the report."
    if fitted.responses.n_items < SHORT_TEST and fitted.record.method != "nuts":
        yield "With so few items, this method's slopes can be a few standard errors off. --method nuts is exact."
