"""One round of natural-gradient steps: every item, then every ability, then the priors."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from benchmirt.irt import batched, priors, shapes
from benchmirt.irt.likelihoods.base import Terms
from benchmirt.irt.logits import Panel, make_panels
from benchmirt.irt.problem import Problem, Tile
from benchmirt.irt.state import State

# The quadratic behind a step holds only so far, in logits for an item and standard deviations for an ability.
MAX_ITEM_STEP = 2.0
MAX_ABILITY_STEP = 1.0
COVARIANCE_DAMPING = 0.8  # Undamped, a saturated item's mean and variance chase each other.


@dataclass(frozen=True, eq=False)
class Site:
    """What the cells say about a stack of Gaussians. `cautious` leaves out negative curvature, if there is any."""

    gradient: Tensor
    precision: Tensor
    cautious: Tensor | None


def natural_step(
    mean: Tensor, cov: Tensor, site: Site, prior_pull: Tensor, prior_precision: Tensor, rate: float, cap: float
) -> tuple[Tensor, Tensor]:
    """The new means and covariances."""
    target = metric = batched.invert(site.precision + prior_precision)
    if site.cautious is not None:
        metric = batched.invert(site.cautious + prior_precision)
        sound = (target.diagonal() < 4 * metric.diagonal()).all(1)  # False for NaN too.
        target = torch.where(sound, target, metric)
    step = batched.apply(metric, site.gradient - prior_pull)
    shorten = step.abs().amax(0).div_(cap).clamp_(min=1)
    return torch.addcdiv(mean, step, shorten, value=rate), cov.lerp(target, rate * COVARIANCE_DAMPING)


def _minus_divergence(offset: Tensor, cov: Tensor, precision: Tensor, pull: Tensor) -> Tensor:
    """Minus the KL divergence of each Gaussian from its prior, but for the prior's log determinant."""
    spent = (precision * cov).sum((0, 1)) + (offset * pull).sum(0)
    return 0.5 * (batched.log_determinant(cov) - spent + len(offset))


class Round:
    """The sums that one pass over the tiles gathers."""

    def __init__(self, problem: Problem, state: State, rate: float) -> None:
        self.problem, self.state, self.rate = problem, state, rate
        self.panels = make_panels(problem, state)
        self.n_dims = n_dims = len(state.ability)
        self.n_packed = n_dims * (n_dims + 1) // 2
        n_benchmarks = len(problem.likelihoods)
        precision = state.group_cov.inverse().flatten(1)
        table = torch.cat([state.group_mean, precision, state.group_cov.logdet()[:, None]], 1)
        self.prior_table = table.float().expand(n_benchmarks, -1).T
        self.item, self.item_cov = torch.empty_like(state.item), torch.empty_like(state.item_cov)
        self.item_value = torch.empty_like(problem.item_weight)
        self.concave = all(likelihood.concave for likelihood in problem.likelihoods)
        # Per panel and model: gradient, precision, the items' effect on the gradient, and cautious precision.
        self.sizes = [n_dims, self.n_packed, n_dims * (n_dims + 1), 0 if self.concave else self.n_packed]
        self.sums = [state.item.new_zeros(sum(self.sizes), len(rows)) for rows in problem.panels]
        self.group_sums = state.pooled_mean.new_zeros(n_benchmarks, (n_dims + 2) * (n_dims + 1) + 1)

    def visit(self, tile: Tile, move_items: bool, move_abilities: bool) -> None:
        panel, items, size = self.panels[tile.panel], tile.items, self.n_dims + 1
        mean, cov = self.state.item[:, items], self.state.item_cov[..., items]
        used_mean, used_cov = self.problem.in_force(mean, cov, items)
        terms = tile.expect(*panel.logits(used_mean, used_cov), self.state.shape_for(tile))
        cautious = None if tile.likelihood.concave else terms.curvature.clamp(min=0)
        prior = self.prior_table[:, tile.benchmarks]
        prior = prior if prior.shape[1] == 1 else prior @ tile.membership
        offset, precision = mean - prior[:size], prior[size:-1].view(size, size, -1)
        pull = batched.apply(precision, offset)
        self.item_value[items] = (
            terms.value @ panel.weight + _minus_divergence(offset, cov, precision, pull) - 0.5 * prior[-1]
        )
        if move_items:
            site = self._item_site(tile, panel, terms, cautious, used_mean)
            mean, cov = natural_step(mean, cov, site, pull, precision, self.rate, MAX_ITEM_STEP)
            self.item[:, items], self.item_cov[..., items] = mean, cov
            moments = torch.cat([torch.ones_like(mean[:1]), mean, (cov + batched.outer(mean)).flatten(0, 1)])
            self.group_sums[tile.benchmarks] += (
                tile.membership * self.problem.item_weight[items]
            ).double() @ moments.double().T
        if move_abilities:
            self._add_ability_sums(tile, terms, cautious, used_mean, *self.problem.in_force(mean, cov, items))

    def _item_site(self, tile: Tile, panel: Panel, terms: Terms, cautious: Tensor | None, mean: Tensor) -> Site:
        size, moments = self.n_dims + 1, panel.moments * panel.weight
        gradient = (panel.ability * panel.weight) @ terms.gradient.T
        weighted = moments @ terms.curvature.T
        gradient[:-1] -= batched.apply(batched.unpack(weighted[-self.n_packed :], self.n_dims), mean[:-1])
        precision = batched.unpack(weighted[: -self.n_packed], size)
        if cautious is not None:
            cautious = batched.unpack(moments[: -self.n_packed] @ cautious.T, size)
        if self.problem.free is None:
            return Site(gradient, precision, cautious)
        free = self.problem.free[:, tile.items]
        both = batched.outer(free)
        return Site(gradient * free, precision * both, None if cautious is None else cautious * both)

    def _add_ability_sums(
        self, tile: Tile, terms: Terms, cautious: Tensor | None, before: Tensor, mean: Tensor, cov: Tensor
    ) -> None:
        """The items have just moved. Correcting the gradient for that to first order saves a second pass."""
        weight, slope = self.problem.item_weight[tile.items], mean[:-1]
        second = batched.pack(cov[:-1, :-1] + batched.outer(slope)) * weight
        drag = torch.addcmul(cov[:-1], slope[:, None], mean - before).flatten(0, 1) * weight
        sums, end = self.sums[tile.panel], sum(self.sizes[:3])
        sums[: self.n_dims].addmm_(slope * weight, terms.gradient)
        sums[self.n_dims : end].addmm_(torch.cat([second, drag]), terms.curvature)
        if not self.concave:
            sums[end:].addmm_(second, terms.curvature if cautious is None else cautious)

    def ability_site(self) -> Site:
        ability = self.state.ability
        sums = ability.new_zeros(sum(self.sizes), ability.shape[1])
        for rows, part in zip(self.problem.panels, self.sums, strict=True):
            sums.index_add_(1, rows, part)
        gradient, precision, drag, cautious = sums.split(self.sizes)
        drag = drag.view(self.n_dims, self.n_dims + 1, -1)
        return Site(
            gradient - batched.apply(drag[:, :-1], ability) - drag[:, -1],
            batched.unpack(precision, self.n_dims),
            None if self.concave else batched.unpack(cautious, self.n_dims),
        )

    def with_new_items(self) -> State:
        size = self.n_dims + 1
        sums = self.group_sums.sum(0, keepdim=True) if self.problem.design.textbook else self.group_sums
        state = replace(self.state, item=self.item, item_cov=self.item_cov)
        return priors.update_item_priors(
            state, sums[:, 0], sums[:, 1 : size + 1], sums[:, size + 1 :].reshape(-1, size, size)
        )


def sweep(
    problem: Problem,
    state: State,
    rate: float = 1.0,
    *,
    move_items: bool = True,
    move_abilities: bool = True,
    move_shapes: bool = True,
) -> tuple[float, State]:
    """The objective (the ELBO) at `state`, and the state after one round. NaN means that `state` is not valid."""
    objective = priors.log_density(state, problem.design.learns_ability_spread) + shapes.log_density(problem, state)
    if objective != objective:
        return objective, state
    sums = Round(problem, state, rate)
    for tile in problem.tiles:
        sums.visit(tile, move_items, move_abilities)
    precision = state.spread.inverse().float()[..., None]
    pull = batched.apply(precision, state.ability)
    ability_value = _minus_divergence(state.ability, state.ability_cov, precision, pull) - 0.5 * state.spread.logdet()
    objective += float(sums.item_value.double() @ problem.item_weight.double())
    objective += float(ability_value.double() @ problem.model_weight.double())
    if objective != objective:
        return objective, state
    if move_items:
        state = sums.with_new_items()
    if move_abilities:
        step = natural_step(
            state.ability, state.ability_cov, sums.ability_site(), pull, precision, rate, MAX_ABILITY_STEP
        )
        state = replace(state, ability=step[0], ability_cov=step[1])
    if move_items and move_shapes:
        state = shapes.update_shapes(problem, state, rate)
    if move_items and move_abilities:
        if problem.design.learns_ability_spread:
            state = priors.update_spread(state, problem.model_weight)
        elif problem.free is None:
            state = priors.standardise(state, problem.model_weight)
    return objective, state
