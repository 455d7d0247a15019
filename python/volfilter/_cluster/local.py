"""The cluster that the command starts for itself."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask.config
import distributed

from . import worker


@contextmanager
def cluster(workers: int | None, verbose: bool) -> Iterator[distributed.LocalCluster]:
    """It admits only its owner.

    Whoever reaches a scheduler or a worker can run code in it, and every user of a host reaches its ports. So
    each connection has to show a certificate that was made for this run. HTTP has no such check, and so
    serves nothing.
    """
    with (
        dask.config.set({f"distributed.{server}.http.routes": [] for server in ("scheduler", "worker")}),
        distributed.LocalCluster(
            n_workers=workers or len(worker.best_gpus()) or None,
            host="127.0.0.1",
            protocol="tls://",
            security=distributed.Security.temporary(),
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.WARNING if verbose else logging.CRITICAL,
        ) as started,
    ):
        try:
            yield started
        except KeyboardInterrupt:
            started.sync(_stop_at_once, started)
            raise


async def _stop_at_once(started: distributed.LocalCluster) -> None:
    """Closing the cluster would give each worker four seconds to end its task."""
    closings = [nanny.close(timeout=0.2) for nanny in started.workers.values()]
    await asyncio.gather(*closings, return_exceptions=True)
