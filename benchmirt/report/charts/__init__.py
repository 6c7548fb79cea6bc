"""The charts, in Altair. Users' text is only ever a value in the data, never a field name or an expression."""

from typing import Any

from benchmirt.analysis.audit import Audit
from benchmirt.analysis.ranks import OVERALL
from benchmirt.report.charts.benchmarks import information, information_data, loadings, variance
from benchmirt.report.charts.checks import calibration, convergence, coverage, dimension_evidence
from benchmirt.report.charts.models import leaderboard, model_map, turns


def page_charts(audit: Audit) -> dict[str, Any]:
    """All but the benchmarks' information curves, which share one layout."""
    record = audit.fitted.record
    charts = {"loadings": loadings(audit), "variance": variance(audit), "model_map": model_map(audit)}
    charts |= {f"leaderboard_{name}": leaderboard(audit, name) for name in (OVERALL, *audit.fitted.dimensions)}
    charts |= {"coverage": coverage(audit), "calibration": calibration(audit)}
    optional = (
        (turns, audit.turns["excess_drop"].notna().any()),
        (dimension_evidence, record.trials),
        (convergence, record.trace),
    )
    return charts | {draw.__name__: draw(audit) for draw, has_data in optional if has_data}


def all_charts(audit: Audit) -> dict[str, Any]:
    curves = {
        f"information_{profile.part.name}": information(information_data(audit, profile))
        for profile in audit.profiles()
    }
    return page_charts(audit) | curves
