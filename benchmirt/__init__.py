"""What LLM benchmarks really measure, from per-item scores. Anything outside `__all__` is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchmirt.errors import BenchmirtWarning, ConvergenceWarning, DataWarning, InputError
from benchmirt.version import __version__ as __version__

if TYPE_CHECKING:
    from benchmirt.readers.reading import read
    from benchmirt.responses.simulation import simulate
    from benchmirt.responses.table import Responses
    from benchmirt.specs import Spec
    from benchmirt.workflow.fitting import fit
    from benchmirt.workflow.result import Fit, load
    from benchmirt.workflow.validation import validate

__all__ = [
    "BenchmirtWarning",
    "ConvergenceWarning",
    "DataWarning",
    "Fit",
    "InputError",
    "Responses",
    "Spec",
    "fit",
    "load",
    "read",
    "simulate",
    "validate",
]

# Loaded on first use, so that `--help` does not wait for pandas, nor a query for torch.
_HOMES = {
    "Fit": "workflow.result",
    "Responses": "responses.table",
    "Spec": "specs",
    "fit": "workflow.fitting",
    "load": "workflow.result",
    "read": "readers.reading",
    "simulate": "responses.simulation",
    "validate": "workflow.validation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchmirt' has no attribute {name!r}")
    return getattr(import_module(f"benchmirt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
