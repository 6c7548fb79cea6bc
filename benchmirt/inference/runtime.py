"""Borrowing the libraries' global settings for a fit, and giving them back."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from threadpoolctl import threadpool_limits

from benchmirt.common.collector import keep_freed_memory
from benchmirt.common.errors import InputError
from benchmirt.common.options import option


def check_device(name: str) -> None:
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise InputError(f"{option('device', name)} is unknown. Choose cpu, cuda or cuda:N.")
    if kind == "cuda":
        import torch

        if int(number or 0) >= torch.cuda.device_count():
            raise InputError(
                f"{option('device', name)}: torch finds no such GPU. Install a CUDA build of torch, or use "
                f"{option('device', 'cpu')}."
            )


@contextmanager
def isolated(seed: int = 0, device: str = "cpu", method: str = "natural") -> Iterator[None]:
    """One thread, since threads spin when cores are shared."""
    keep_freed_memory()
    in_torch = method != "natural" or device.startswith("cuda")
    with _private_torch(seed, device) if in_torch else nullcontext(), threadpool_limits(1):
        yield


@contextmanager
def _private_torch(seed: int, device: str) -> Iterator[None]:
    """With a random state and a parameter store of its own."""
    import pyro
    import torch

    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    gpus = [torch.device(device)] if device.startswith("cuda") else []
    try:
        with torch.random.fork_rng(gpus), pyro.get_param_store().scope(), torch.no_grad():
            torch.set_num_threads(1)
            torch.set_default_dtype(torch.float32)
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)
