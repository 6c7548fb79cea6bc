"""Python's garbage collector, in the processes that are ours alone."""

import atexit
import gc

YOUNG_OBJECTS = 200_000  # At the usual 700, a fifth of the time to import the libraries goes to collecting no garbage.


def collect_seldom() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # Saves a last search of all that the libraries have made.
