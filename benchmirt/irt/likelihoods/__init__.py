"""One module per likelihood. Each defines `LIKELIHOOD`, and is found by its file's name."""

import pkgutil
from importlib import import_module

from benchmirt.errors import InputError
from benchmirt.irt.likelihoods.base import Likelihood
from benchmirt.phrases import nearest
from benchmirt.responses.table import Block

NAMES = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")


def likelihood_for(block: Block, floor: float) -> Likelihood:
    name = block.scale.likelihood
    if name not in NAMES:
        raise InputError(f"--likelihood {name} is unknown. {nearest(name, NAMES)}")
    likelihood: Likelihood = import_module(f"{__name__}.{name}").LIKELIHOOD(block, floor)
    return likelihood
