"""The library's steps for Dask arrays. Nothing is read or computed until the result is.

    smooth = volfilter.dask.gaussian(array, sigma=2)
    labels = volfilter.dask.apply("median 1vox threshold otsu label", array)
    table = volfilter.dask.label_stats(labels).compute()

It needs the package's extra `cluster`.
"""

from ._cluster import require_dask as _require_dask

_require_dask()

from ._cluster.lazy import apply as apply  # noqa: E402
from ._cluster.lazy import measure as measure  # noqa: E402
from ._lazysteps import *  # noqa: E402, F403
