"""Newton steps on the likelihoods' own parameters."""

from dataclasses import replace

import torch
from torch import Tensor

from benchmirt.irt.logits import make_panels
from benchmirt.irt.priors import ITEM_SHAPE_SD, SHAPE_SD, normal_density
from benchmirt.irt.problem import Problem
from benchmirt.irt.state import State

MAX_STEP = 0.7  # Shapes are logs: at most a doubling per round.


def log_density(problem: Problem, state: State) -> float:
    total = 0.0
    for likelihood, shape, span in zip(problem.likelihoods, state.shapes, problem.responses.spans, strict=True):
        if shape.numel():
            total += float(normal_density(shape[0] - problem.tensor(likelihood.shape_centre()), SHAPE_SD))
        if len(shape) > 1:
            each = normal_density(torch.zeros_like(shape[0]), ITEM_SHAPE_SD) - 0.5 * (
                shape[1:] / ITEM_SHAPE_SD
            ).square().sum(1)
            total += float(each.double() @ problem.item_weight[span].double())
    return total


def update_shapes(problem: Problem, state: State, rate: float) -> State:
    tiles = [tile for tile in problem.tiles if state.shapes[tile.benchmarks.start].numel()]
    if not tiles:
        return state
    panels = make_panels(problem, state)
    terms: dict[int, list[tuple[Tensor, Tensor]]] = {}
    for tile in tiles:
        panel = panels[tile.panel]
        logits = panel.logits(*problem.in_force(state.item[:, tile.items], state.item_cov[..., tile.items], tile.items))
        weight = panel.weight if tile.known is None else panel.weight * tile.known
        found = tile.likelihood.shape_terms(tile.data, *logits, state.shape_for(tile), weight)
        terms.setdefault(tile.benchmarks.start, []).append(found)
    shapes = list(state.shapes)
    for n, parts in terms.items():
        gradient, curvature = (torch.cat(columns) for columns in zip(*parts, strict=True))
        centre = problem.tensor(problem.likelihoods[n].shape_centre())
        step = _newton_step(shapes[n], centre, gradient, curvature, problem.item_weight[problem.responses.spans[n]])
        shapes[n] = shapes[n] + rate * step.clamp(-MAX_STEP, MAX_STEP)
    return replace(state, shapes=tuple(shapes))


def _newton_step(shape: Tensor, centre: Tensor, gradient: Tensor, curvature: Tensor, weight: Tensor) -> Tensor:
    """One joint step for the benchmark's row and its items' offsets, which are eliminated first."""
    eye = torch.eye(shape.shape[1], device=shape.device)
    if len(shape) > 1:
        tie = ITEM_SHAPE_SD**-2
        give = torch.linalg.inv(curvature + tie * eye)
        alone = (give @ (gradient - tie * shape[1:])[..., None])[..., 0]
        follow = eye - tie * give
        gradient, curvature = tie * (shape[1:] + alone), tie * follow
    pull = weight @ gradient - (shape[0] - centre) / SHAPE_SD**2
    step: Tensor = torch.linalg.solve(torch.tensordot(weight, curvature, 1) + eye / SHAPE_SD**2, pull)
    return step[None] if len(shape) == 1 else torch.cat([step[None], alone - follow @ step])
