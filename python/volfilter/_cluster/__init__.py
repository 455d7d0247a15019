"""Pipelines on Dask: `volfilter.dask` and `volfilter-cluster`.

recipe    a job, in a form from which any process can make the same plan of passes over blocks
graph     those passes as Dask's tasks; tasks is what they do, and worker where they do it
lazy      volfilter.dask
command   volfilter-cluster, which reads through sources, and writes through store and pyramid
"""

import sys
from importlib.util import find_spec


def require_dask() -> None:
    if missing := [name for name in ("dask", "distributed", "fsspec", "zarr") if not find_spec(name)]:
        raise ImportError(f'clusters need {", ".join(missing)}; run pip install "volfilter[cluster]"')


def main() -> int:
    try:
        require_dask()
    except ImportError as error:
        sys.exit(f"volfilter-cluster: {error}")
    from . import command

    return command.main(sys.argv[1:])
