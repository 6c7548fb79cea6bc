"""The script that draws the charts."""

import contextlib
import gzip
import zlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from benchmirt.common.caches import cache_folder
from benchmirt.common.progress import announce
from benchmirt.common.workers import start_workers

EXPORTS = "window.vegaEmbed = vegaEmbed;"  # Without a snippet of ours, the library starts V8, which needs 32 GB.


def _path() -> Path:
    return cache_folder() / f"vega-{version('vl-convert-python')}.js.gz"


def bundle_meanwhile() -> None:
    """On a first run, another process does it while this one compiles the solver."""
    with contextlib.suppress(OSError):
        if not _path().exists():
            start_workers(__name__)


def warm_up() -> None:
    vega_bundle()


@cache
def vega_bundle() -> str:
    """Bundling takes seconds, so it is kept on disk. Gzip's checksum shows damage, and a write that was cut short."""
    path = _path()
    with contextlib.suppress(OSError, EOFError, zlib.error):
        if kept := gzip.decompress(path.read_bytes()):
            return kept.decode()
    import vl_convert

    announce("Bundling the charts' script")
    script = vl_convert.javascript_bundle(EXPORTS)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(script.encode(), 1))
    return script
