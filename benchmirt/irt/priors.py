"""The priors above the items: their constants, log density and exact updates.

Every prior below the pooled one is stated relative to the pooled covariance, so it is the same on any axes. That lets
the solver standardise the abilities without leaving its objective.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from benchmirt.irt import batched
from benchmirt.irt.state import State

# Standard deviations, for a slope and for the intercept.
POOLED_MEAN_SD = (2.0, 4.0)  # Wide on the logit scale.
POOLED_SD = (0.7, 1.5)  # The usual spread of items within a test.

# A covariance's prior weighs as much as this many observations.
POOLED_STRENGTH = 2.0  # Just enough to keep a five-item test's spread from collapsing.
GROUP_STRENGTH = 5.0  # A benchmark of ten items borrows from the others; one of hundreds does not.
SPREAD_STRENGTH = 1.0

BENCHMARK_REACH = 3.0  # Benchmarks' means may differ by this many of their items' standard deviations.
SHAPE_SD = 2.0  # A benchmark's shape, on a log scale.
ITEM_SHAPE_SD = 0.7  # An item's gaps between grades usually lie within a factor of two of its benchmark's.
SPECIFIC_SD_SHAPE, SPECIFIC_SD_RATE = 2.0, 2.0  # A gamma that keeps the specific sd off zero.


def per_parameter(sds: tuple[float, float], like: Tensor) -> Tensor:
    """A vector with the slopes' value and then the intercept's, as long as `like`'s last axis."""
    return like.new_tensor([sds[0]] * (like.shape[-1] - 1) + [sds[1]])


def _factor_density(matrices: Tensor, strength: float, sd: Tensor) -> Tensor:
    """The log density of (n, K, K) covariances under `model.sample_factor`."""
    size, shape, rate = len(sd), strength / 2 + 1, strength / (2 * sd**2)
    below = torch.arange(size, device=sd.device)
    constant = (shape * rate.log() - math.lgamma(shape) + below * 0.5 * (rate / math.pi).log()).sum()
    kernel = strength / 2 * matrices.logdet() - matrices.diagonal(dim1=-2, dim2=-1) @ rate
    return (kernel + constant).sum()


def normal_density(values: Tensor, sd: float) -> Tensor:
    return -0.5 * (values / sd).square().sum() - values.numel() * math.log(sd * math.sqrt(2 * math.pi))


def log_density(state: State, learns_spread: bool) -> float:
    """Of the point estimates, shapes apart. NaN unless the covariances are positive definite."""
    mean_sd, sd = per_parameter(POOLED_MEAN_SD, state.pooled_mean), per_parameter(POOLED_SD, state.pooled_mean)
    factor, failed = torch.linalg.cholesky_ex(state.pooled_cov)
    if failed or torch.linalg.cholesky_ex(state.group_cov)[1].any() or torch.linalg.cholesky_ex(state.spread)[1]:
        return math.nan
    offsets = torch.linalg.solve(factor, (state.group_mean - state.pooled_mean).T) / BENCHMARK_REACH
    total = normal_density(state.pooled_mean / mean_sd, 1.0) - mean_sd.log().sum() + normal_density(offsets, 1.0)
    total += _factor_density(state.pooled_cov[None], POOLED_STRENGTH, sd)
    total += _factor_density(factor.T @ state.group_cov.inverse() @ factor, GROUP_STRENGTH, torch.ones_like(sd))
    if learns_spread:
        total += _factor_density(state.spread.inverse()[None], SPREAD_STRENGTH, torch.ones_like(sd[1:]))
    return float(total)


def _power(matrix: Tensor, power: float) -> Tensor:
    values, vectors = torch.linalg.eigh(matrix)
    return (vectors * values.clamp(min=1e-12) ** power) @ vectors.T  # type: ignore[no-any-return]


def update_item_priors(state: State, counts: Tensor, sums: Tensor, squares: Tensor) -> State:
    """Maximise over each prior in turn, given the items' weighted count (G,), sum (G, K) and squares (G, K, K)."""
    n_groups = len(counts)
    precision = state.group_cov.inverse()
    tie = state.pooled_cov.inverse() / BENCHMARK_REACH**2
    pull = precision @ sums[..., None] + (tie @ state.pooled_mean)[:, None]
    mean = torch.linalg.solve(counts[:, None, None] * precision + tie, pull)
    cross = mean @ sums[:, None]
    scatter = squares - cross - cross.mT + counts[:, None, None] * (mean @ mean.mT)
    cov = (scatter + GROUP_STRENGTH * state.pooled_cov) / (counts + GROUP_STRENGTH)[:, None, None]
    mean = mean[..., 0]
    vague = torch.diag(per_parameter(POOLED_MEAN_SD, mean) ** -2)
    pooled_mean = torch.linalg.solve(n_groups * tie + vague, tie @ mean.sum(0))
    # The pooled covariance C maximises (a log|C| - tr(PC) - tr(U/C)) / 2: a quadratic, on axes where P is I.
    a = n_groups * GROUP_STRENGTH + POOLED_STRENGTH
    p = GROUP_STRENGTH * cov.inverse().sum(0) + torch.diag(POOLED_STRENGTH / per_parameter(POOLED_SD, mean) ** 2)
    root = torch.linalg.cholesky(p)
    offsets = (mean - pooled_mean) @ root / BENCHMARK_REACH
    eye = torch.eye(len(p), dtype=p.dtype, device=p.device)
    back = root.inverse()
    pooled_cov = back.T @ (a * eye + _power(a**2 * eye + 4 * offsets.T @ offsets, 0.5)) @ back / 2
    return replace(state, group_mean=mean, group_cov=cov, pooled_mean=pooled_mean, pooled_cov=pooled_cov)


def ability_moments(state: State, weight: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean and second moment of the abilities."""
    share = (weight / weight.sum()).double()
    return state.ability.double() @ share, (state.ability_cov + batched.outer(state.ability)).double() @ share


def update_spread(state: State, weight: Tensor) -> State:
    n, second = float(weight.sum()), ability_moments(state, weight)[1]
    eye = torch.eye(len(second), dtype=second.dtype, device=second.device)
    return replace(state, spread=(n * second + SPREAD_STRENGTH * eye) / (n + SPREAD_STRENGTH))


def standardise(state: State, weight: Tensor) -> State:
    """Move to the axes that the priors like best, carrying the items along so that no logit changes.

    That is mean 0 and covariance I, but for a slight pull from the pooled prior.
    """
    n, (mean, second) = float(weight.sum()), ability_moments(state, weight)
    pooled, n_dims = state.pooled_mean, len(mean)
    pull = pooled.outer(pooled) / per_parameter(POOLED_MEAN_SD, pooled) ** 2
    pull = (pull + POOLED_STRENGTH * state.pooled_cov / per_parameter(POOLED_SD, pooled) ** 2)[:-1] / n
    eye = torch.eye(n_dims, dtype=mean.dtype, device=mean.device)
    target_mean = pull[:, -1]
    target = eye + pull[:, :-1] - target_mean.outer(target_mean)
    matrix = _power(target, 0.5) @ _power(second - mean.outer(mean) + POOLED_STRENGTH / n * eye, -0.5)
    move = torch.eye(n_dims + 1, dtype=mean.dtype, device=mean.device)
    move[:-1, :-1], move[:-1, -1] = matrix, target_mean - matrix @ mean
    carry = move.inverse().T.contiguous()
    return replace(
        state,
        ability=matrix.float() @ state.ability + move[:-1, -1:].float(),
        ability_cov=batched.transform(matrix.float(), state.ability_cov),
        item=carry.float() @ state.item,
        item_cov=batched.transform(carry.float(), state.item_cov),
        group_mean=state.group_mean @ carry.T,
        group_cov=carry @ state.group_cov @ carry.T,
        pooled_mean=carry @ pooled,
        pooled_cov=carry @ state.pooled_cov @ carry.T,
    )
