"""How soon memory is taken back, by Python's garbage collector and by the C library."""

import atexit
import gc
from functools import cache

YOUNG_OBJECTS = 200_000  # At the usual 700, a fifth of the time to import the libraries goes to collecting no garbage.
KEPT_BYTES = 30 * 2**20  # Just under the most that glibc heeds.


@cache
def keep_freed_memory() -> None:
    """Once so large a block has been freed, glibc keeps smaller ones for reuse.

    Otherwise every round of a fit asks the system for its working arrays anew, at a sixth of its time.
    """
    bytes(KEPT_BYTES)


def collect_seldom() -> None:
    """For the processes that are ours alone."""
    keep_freed_memory()
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # Saves a last search of all that the libraries have made.
