"""The charts, in Altair. Users' text is only ever a value in the data, never a field name or an expression."""

import json
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from benchmirt.analysis.audit import Audit
from benchmirt.analysis.precision import GRID, USEFUL_INFORMATION, information_curve
from benchmirt.analysis.prediction import fitted_calibration
from benchmirt.analysis.profiles import Profile
from benchmirt.analysis.ranks import OVERALL
from benchmirt.fitted import MIN_REPLICATION
from benchmirt.phrases import shorten
from benchmirt.responses.parts import natural_parts

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#b8bec4"
PALETTE = [BLUE, "#e69f00", "#009e73", ORANGE, "#56b4e9", "#cc79a7", "#000000"]
WIDTH, ROW = 560, 18
LEADERS, FAMILIES, DROPS = 30, len(PALETTE), 12
NAME_AXIS = {
    "title": None,
    "labelLimit": 0,
    "labelExpr": "truncate(datum.value, windowSize()[0] < 600 ? 22 : 44, 'center')",
}


def _chart(table: pd.DataFrame) -> Any:
    return alt.Chart({"values": json.loads(table.to_json(orient="records", double_precision=4))})


def _names(field: str) -> Any:
    return alt.Y(f"{field}:N", sort=None, axis=NAME_AXIS)


def _finish(chart: Any, height: Any, width: Any = WIDTH) -> Any:
    chart = chart.properties(width=width, height=height).configure_view(stroke=None)
    chart = chart.configure_axis(labelFontSize=11, titleFontSize=12, titleFontWeight="normal", gridColor="#e8ebee")
    chart = chart.configure_axisX(labelSeparation=8, labelFlush=False)
    return chart.configure_legend(orient="top", title=None, labelFontSize=11, labelLimit=160)


def _titles(audit: Audit) -> dict[str, str]:
    return {
        name: f"{name}: {shorten(label, 44)}"
        for name, label in zip(audit.fitted.dimensions, audit.fitted.record.labels, strict=True)
    }


def _choice(name: str, titles: dict[str, str], value: str, caption: str) -> Any:
    return alt.param(
        name=name,
        value=value,
        bind=alt.binding_select(options=list(titles), labels=list(titles.values()), name=caption),
    )


def loadings(audit: Audit) -> Any:
    responses, titles = audit.fitted.responses, _titles(audit)
    column = "category" if len(natural_parts(responses, 2)) > len(responses.blocks) else ""
    profiles = audit.profiles(column)
    order = sorted(profiles, key=lambda p: (int(np.abs(p.loading).argmax()), -p.loading[np.abs(p.loading).argmax()]))
    table = audit.benchmarks(column).assign(benchmark=np.repeat([p.part.name for p in profiles], len(titles)))
    table = table.set_index("benchmark").loc[[profile.part.name for profile in order]].reset_index()
    table = table.assign(loading=table["loading"].round(2) + 0, title=table["dimension"].map(titles))
    table = table[["benchmark", "title", "claims", "loading", "loading_low", "loading_high"]]
    heads = {
        "orient": "top",
        "title": None,
        "labelAngle": 0,
        "labelBaseline": "bottom",
        "labelLimit": 0,
        "ticks": False,
        "domain": False,
    }
    # One name a line, so that six dimensions' labels fit side by side.
    lines = "split(replace(datum.value, /: | (?=[+] )/g, '\\n'), '\\n')"
    room = f"max(width / {len(titles) * 6}, 4)"
    heads["labelExpr"] = "[" + ", ".join(f"truncate({lines}[{n}] || '', {room})" for n in range(3)) + "]"
    base = _chart(table).encode(
        x=alt.X("title:N", sort=list(titles.values()), axis=heads | {"labelPadding": 30}),
        y=alt.Y("benchmark:N", sort=None, axis=NAME_AXIS | {"ticks": False, "domain": False, "labelPadding": 6}),
        tooltip=[
            "benchmark:N",
            "claims:N",
            "loading:Q",
            alt.Tooltip("loading_low:Q", format=".2f"),
            alt.Tooltip("loading_high:Q", format=".2f"),
        ],
    )
    colour = alt.Color(
        "loading:Q",
        scale={"domain": [-1, 0, 1], "range": [ORANGE, "#f7f7f7", BLUE], "clamp": True, "interpolate": "rgb"},
        legend=None,
    )
    ink = alt.condition("datum.loading > 0.75", alt.value("white"), alt.value("black"))
    layers = base.mark_rect(stroke="white").encode(color=colour) + base.mark_text(fontSize=11).encode(
        text=alt.Text("loading:Q", format=".2f"), color=ink
    )
    return _finish(layers, alt.Step(ROW if len(order) > 12 else 28), min(WIDTH, 150 * len(titles)))


def variance(audit: Audit) -> Any:
    kinds = {"shared": BLUE, "specific": "#e69f00", "shared or specific": "#56b4e9", "noise": GREY}
    rows = []
    for profile in audit.profiles():
        shared, specific, noise = profile.shares
        shares = (shared, specific, 1 - noise if np.isnan(shared) else np.nan, noise)
        rows += [(profile.part.name, kind, n, share) for n, (kind, share) in enumerate(zip(kinds, shares, strict=True))]
    table = pd.DataFrame(rows, columns=["benchmark", "kind", "order", "share"]).dropna()
    used = {kind: colour for kind, colour in kinds.items() if kind in set(table["kind"])}
    chart = (
        _chart(table)
        .mark_bar()
        .encode(
            x=alt.X(
                "share:Q",
                title="Share of the variance of models' scores",
                axis={"format": "%"},
                scale={"domain": [0, 1]},
            ),
            y=_names("benchmark"),
            color=alt.Color("kind:N", scale={"domain": list(used), "range": list(used.values())}),
            order="order:Q",
            tooltip=["benchmark:N", "kind:N", alt.Tooltip("share:Q", format=".0%")],
        )
    )
    return _finish(chart, alt.Step(ROW))


def model_map(audit: Audit) -> Any:
    fitted, titles = audit.fitted, _titles(audit)
    table = pd.DataFrame(fitted.posterior.ability, columns=fitted.dimensions).assign(
        model=fitted.responses.models.astype(str), overall=audit.overall
    )
    titles[OVERALL] = "mean benchmark score"
    crowded = len(table) > 1000
    channels: dict[str, Any] = {"tooltip": ["model:N", *(alt.Tooltip(f"{name}:Q", format=".2f") for name in titles)]}
    if "family" in fitted.responses.model_info:
        family = fitted.responses.model_info["family"].astype("string")
        common = family.value_counts().index[:FAMILIES].tolist()
        table["family"] = family.where(family.isin(common), "(other)")
        domain = {"domain": [*common, "(other)"]}
        channels["color"] = alt.Color(
            "family:N", scale=domain | {"range": [*PALETTE[: len(common)], GREY]}, legend={"columns": 4}
        )
        channels["shape"] = alt.Shape("family:N", scale=domain)
    across, up = _choice("across", titles, "d1", "Across "), _choice("up", titles, list(titles)[1], "Up ")
    scale = {"zero": False, "padding": 12}

    def title(choice: str, x: str, y: str, angle: int) -> Any:
        """An axis's own title cannot follow a choice."""
        place = {"text": {"expr": f"titles[{choice}]"}, "x": {"expr": x}, "y": {"expr": y}}
        return _chart(pd.DataFrame({"one": [1]})).mark_text(angle=angle, fontSize=12, **place)

    chart = _chart(table).transform_calculate(x="datum[across]", y="datum[up]")
    chart = chart.mark_point(
        filled=True, color=BLUE, size=10 if crowded else 55, opacity=0.35 if crowded else 0.8, aria=False
    )
    chart = chart.encode(x=alt.X("x:Q", scale=scale, title=None), y=alt.Y("y:Q", scale=scale, title=None), **channels)
    chart += title("across", "width / 2", "height + 30", 0) + title("up", "-42", "height / 2", 270)
    return _finish(chart.add_params(across, up, alt.param(name="titles", value=titles)), 380)


def leaderboard(audit: Audit, dimension: str) -> Any:
    table = audit.rank[(audit.rank["dimension"] == dimension) & (audit.rank["group"] == 1)].head(LEADERS)
    ranks = (
        table["rank_low"]
        .astype(str)
        .where(
            table["rank_low"] == table["rank_high"],
            table["rank_low"].astype(str) + "–" + table["rank_high"].astype(str),
        )
    )
    table = table.assign(ranks=ranks, name=table["model"] + np.where(table["flags"] == "", "", " *"))
    base = _chart(table[["name", "ability", "low", "high", "rank", "ranks", "n_items"]]).encode(
        y=_names("name"), tooltip=["name:N", alt.Tooltip("ability:Q", format=".3f"), "rank:Q", "ranks:N", "n_items:Q"]
    )
    title = (
        "Mean benchmark score, 0 to 1" if dimension == OVERALL else f"{_titles(audit)[dimension]} (standard deviations)"
    )
    bars = base.mark_rule(color=BLUE, strokeWidth=2, opacity=0.5).encode(
        x=alt.X("low:Q", title=title, scale={"zero": False}, axis={"tickCount": 6}), x2="high:Q"
    )
    places = base.mark_text(align="left", dx=8, fontSize=11, x={"expr": "width"}).encode(text="ranks:N")
    return _finish(
        bars + base.mark_circle(color=BLUE, size=45, opacity=1).encode(x="ability:Q") + places, alt.Step(ROW)
    )


def information_data(audit: Audit, profile: Profile) -> list[dict[str, float]]:
    information, places = information_curve(audit.fitted, profile.part)
    step = GRID[1] - GRID[0]
    models = np.histogram(places.clip(GRID[0], GRID[-1]), np.append(GRID, GRID[-1] + step) - step / 2)[0]
    return [
        {"ability": round(float(a), 2), "information": round(float(i), 2), "models": int(m)}
        for a, i, m in zip(GRID, information, models, strict=True)
    ]


def information(values: list[dict[str, float]]) -> Any:
    base = alt.Chart().encode(
        x=alt.X("ability:Q", title="Ability along this benchmark (standard deviations)", scale={"domain": [-4, 4]})
    )
    models = base.mark_area(color=GREY, opacity=0.7, interpolate="step").encode(
        y=alt.Y("models:Q", title="Models (grey)", axis={"orient": "right", "grid": False, "tickMinStep": 1})
    )
    curve = base.mark_line(color=BLUE).encode(
        y=alt.Y("information:Q", title="Information (blue)", axis={"orient": "left"})
    )
    useful = (
        alt.Chart().mark_rule(color=BLUE, strokeDash=[3, 3]).transform_sample(1).encode(y=alt.datum(USEFUL_INFORMATION))
    )
    return _finish(alt.layer(models, curve + useful, data={"values": values}).resolve_scale(y="independent"), 150)


def item_curve() -> Any:
    """Without data: the page fills it for the item that is clicked."""
    base = alt.Chart().encode(
        x=alt.X("ability:Q", title="Ability along its benchmark (standard deviations)"),
        y=alt.Y("score:Q", title="Score", scale={"zero": False, "padding": 8}),
    )
    models = (
        base.transform_filter("datum.model")
        .mark_circle(color="#444", opacity=0.4, size=45, aria=False)
        .encode(tooltip=["model:N", "score:Q"])
    )
    curve = base.transform_filter("!datum.model").mark_line(color=BLUE, interpolate="monotone")
    return _finish(alt.layer(models, curve, data={"values": []}), 200)


def turns(audit: Audit) -> Any:
    table = audit.turns.dropna(subset="excess_drop").sort_values("excess_drop", ascending=False)
    table = table if len(table) <= 2 * DROPS else pd.concat([table.head(DROPS), table.tail(DROPS)])
    several = len(table[["benchmark", "turn"]].drop_duplicates()) > 1
    table = table.assign(
        name=table["model"] + (", " + table["benchmark"] + " turn " + table["turn"].astype(str) if several else "")
    )
    base = _chart(table).encode(y=_names("name"), tooltip=["name:N", "mean:Q", "drop:Q", "excess_drop:Q"])
    bars = base.mark_rule(color=BLUE, strokeWidth=2, opacity=0.5).encode(
        x=alt.X("excess_drop_low:Q", title="Excess drop after the first turn"), x2="excess_drop_high:Q"
    )
    zero = _chart(pd.DataFrame({"x": [0]})).mark_rule().encode(x="x:Q")
    return _finish(
        bars + base.mark_circle(color=BLUE, size=45, opacity=1).encode(x="excess_drop:Q") + zero, alt.Step(ROW)
    )


def coverage(audit: Audit) -> Any:
    shares = audit.fitted.responses.coverage()
    kinds = {"all items": shares == 1, "some": (shares > 0) & (shares < 1), "none": shares == 0}
    table = pd.concat(
        [
            pd.DataFrame({"benchmark": shares.columns, "ran": kind, "order": n, "models": cells.sum().to_numpy()})
            for n, (kind, cells) in enumerate(kinds.items())
        ]
    )
    colour = alt.Color("ran:N", scale={"domain": list(kinds), "range": [BLUE, "#e69f00", GREY]})
    chart = (
        _chart(table)
        .mark_bar()
        .encode(
            x=alt.X("models:Q", title="Models"),
            y=_names("benchmark"),
            color=colour,
            order="order:Q",
            tooltip=["benchmark:N", "ran:N", "models:Q"],
        )
    )
    return _finish(chart, alt.Step(ROW))


def dimension_evidence(audit: Audit) -> Any:
    table = (
        pd.DataFrame([vars(trial) for trial in audit.fitted.record.trials])
        .rename(columns={"explained": "variance explained"})
        .melt("dims")
    )
    lines = (
        _chart(table)
        .mark_line(point={"size": 50})
        .encode(
            x=alt.X("dims:O", title="Dimensions", axis={"labelAngle": 0}),
            y=alt.Y("value:Q", title=None, scale={"domainMax": 1}),
            color=alt.Color("variable:N", scale={"range": PALETTE}),
            tooltip=["dims:O", "variable:N", alt.Tooltip("value:Q", format=".3f")],
        )
    )
    return _finish(
        lines
        + _chart(pd.DataFrame({"value": [MIN_REPLICATION]}))
        .mark_rule(color=BLUE, strokeDash=[3, 3])
        .encode(y="value:Q"),
        200,
    )


def calibration(audit: Audit) -> Any:
    channels = {
        "x": alt.X("predicted:Q", title="Predicted score, 0 to 1"),
        "y": alt.Y("observed:Q", title="Observed score"),
    }
    ideal = _chart(pd.DataFrame({"predicted": [0, 1], "observed": [0, 1]})).mark_line(color=GREY).encode(**channels)
    found = _chart(fitted_calibration(audit.fitted)).mark_circle(color=BLUE, size=60, opacity=1)
    return _finish(ideal + found.encode(**channels, tooltip=["predicted:Q", "observed:Q", "n:Q"]), 220)


def convergence(audit: Audit) -> Any:
    record = audit.fitted.record
    table = pd.DataFrame({"round": np.arange(len(record.trace)), "objective": record.trace})
    x = alt.X("round:Q", title="Round" if record.method == "natural" else "Window of steps", axis={"tickMinStep": 1})
    return _finish(
        _chart(table)
        .mark_line(color=BLUE, point={"color": BLUE, "size": 12})
        .encode(x=x, y=alt.Y("objective:Q", title="ELBO per score", scale={"zero": False})),
        180,
    )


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
