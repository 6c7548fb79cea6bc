"""Draws the cross-validated error of short tests against their size.

python perf/short_test_errors.py TABLE FIGURE.png
"""

import sys

import altair as alt
import pandas as pd

import benchmirt

SIZES = (25, 50, 100, 200, 400)

fit = benchmirt.fit(sys.argv[1], resamples=0)
errors = pd.DataFrame([{"items": size} | row for size in SIZES for row in fit.select(size=size).attrs["errors"]])
print(errors.round(3).to_string(index=False))
table = errors.rename(columns={"error": "short test", "random_error": "random items"}).melt(["items", "models"])
alt.Chart(table).mark_line().encode(
    x=alt.X("items:Q", title="Items in the test", scale={"type": "log", "nice": False}, axis={"values": SIZES}),
    y=alt.Y("value:Q", title="Mean absolute error in a benchmark's score"),
    color=alt.Color("variable:N", title=None, scale={"range": ["#d55e00", "#0072b2"]}),
    strokeDash=alt.StrokeDash("models:N", title="Left out of the fit"),
).properties(width=420, height=260).save(sys.argv[2], scale_factor=1.5)
