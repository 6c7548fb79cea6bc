"""Posterior draws for ArviZ, and a sampler's diagnostics from it."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from benchmirt.arrays import Array
from benchmirt.fitted import Fitted

if TYPE_CHECKING:
    import xarray as xr

MAX_R_HAT = 1.05  # The largest of thousands of R-hats passes the usual 1.01 by chance.
MIN_ESS = 100
MAX_DRAWS, MIN_DRAWS = 1000, 100
MAX_VALUES = 5 * 10**7  # Fewer draws for a large study, to keep the file near 200 MB.


def sampler_diagnostics(draws: dict[str, Array]) -> dict[str, float]:
    """The worst over all abilities and item parameters that the spec leaves free."""
    import xarray as xr

    values = np.concatenate([draws[name].reshape(*draws["diverging"].shape, -1) for name in ("ability", "item")], -1)
    data = xr.Dataset({"x": (("chain", "draw", "parameter"), values[..., np.ptp(values, axis=(0, 1)) > 1e-5])})
    with warnings.catch_warnings(action="ignore"):  # ArviZ announces its next version on import.
        import arviz

        r_hat, ess = arviz.rhat(data)["x"], arviz.ess(data)["x"]
    return {"r_hat": float(r_hat.max()), "ess": float(ess.min()), "divergences": float(draws["diverging"].sum())}


def _gaussian(mean: Array, cov: Array, n_draws: int, rng: np.random.Generator) -> Array:
    values, vectors = np.linalg.eigh(cov)  # Slopes that a spec fixes make it singular.
    root = (vectors * np.sqrt(values.clip(min=0))[:, None]).astype(np.float32)
    noise = rng.standard_normal((n_draws, *mean.shape), np.float32)
    return np.asarray(mean.astype(np.float32) + np.einsum("nab,snb->sna", root, noise))[None]


def draw_tree(fitted: Fitted) -> "xr.DataTree":
    import xarray as xr

    posterior, draws, rng = fitted.posterior, fitted.draws, np.random.default_rng(fitted.record.seed)
    if not draws:
        n_draws = int(np.clip(MAX_VALUES // (posterior.item.size + posterior.ability.size), MIN_DRAWS, MAX_DRAWS))
        draws = {
            "ability": _gaussian(posterior.ability, posterior.ability_cov, n_draws, rng),
            "item": _gaussian(posterior.item, posterior.item_cov, n_draws, rng),
        }
    keys, (n_chains, n_draws) = fitted.responses.item_keys(), draws["item"].shape[:2]
    lead, counters = ("chain", "draw"), {"chain": np.arange(n_chains), "draw": np.arange(n_draws)}
    names = {
        "model": fitted.responses.models.to_numpy(object),
        "item": (keys["benchmark"].astype(str) + "/" + keys["item"].astype(str)).to_numpy(object),
        "dimension": np.array(fitted.dimensions, object),
    }
    variables = {
        "ability": ((*lead, "model", "dimension"), draws["ability"]),
        "slope": ((*lead, "item", "dimension"), draws["item"][..., :-1]),
        "intercept": ((*lead, "item"), draws["item"][..., -1]),
    }
    attributes = {"inference_library": "pyro", "method": fitted.record.method}
    groups = {"posterior": xr.Dataset(variables, counters | names, attributes)}
    if "diverging" in draws:
        groups["sample_stats"] = xr.Dataset({"diverging": (lead, draws["diverging"].astype(bool))}, counters)
    return xr.DataTree.from_dict(groups)


def arviz_data(fitted: Fitted) -> Any:
    """An InferenceData for ArviZ 0.x; from 1.0 on, ArviZ works on the tree itself."""
    with warnings.catch_warnings(action="ignore"):
        import arviz

    tree = draw_tree(fitted)
    if not arviz.__version__.startswith("0."):
        return tree
    return arviz.InferenceData(**{name: group.to_dataset() for name, group in tree.children.items()})
