"""A task's surroundings: its share of the host, and its line to the client."""

import errno
import os
import socket
import threading
import warnings
from collections.abc import Iterable
from itertools import count

import distributed
from distributed.comm.addressing import get_address_host

from .. import _core
from .._declarations import in_python_terms
from .._devices import devices
from .._errors import VolumeWarning
from .._options import Options
from .boxes import Box

_lock = threading.Lock()
_claim: tuple[int, socket.socket] | None = None


def options_here(options: Options) -> Options:
    """What the caller has left open, from this worker's share."""
    worker = _current()
    if worker is None:
        return options
    own = options.copy()
    rank = _settle(worker)
    if (own.get("device") or os.environ.get("VOLFILTER_DEVICE") or "gpu") == "gpu" and own.get("device") != 0:
        if alike := best_gpus():
            own["device"] = alike[rank % len(alike)]
    if own.get("memory") is None and (limit := worker.memory_manager.memory_limit):
        own["memory"] = max(limit // (4 * worker.state.nthreads), 64 << 20)
    return own


def best_gpus() -> list[int]:
    """Those of one model, as another may round differently."""
    gpus = [device for device in devices() if device.kind == "gpu"]
    return [gpu.index for gpu in gpus if gpu.name == _core.best_device()]


def tell(topic: str | None, messages: Iterable[str], done: tuple[int, Box] | None = None) -> None:
    """`done` is a pass and a block of it."""
    worker = _current()
    if worker and topic:
        worker.log_event(topic, (list(messages), done))
        return
    for message in map(in_python_terms, messages):
        if worker:
            distributed.warn(message, VolumeWarning)
        else:
            warnings.warn(message, VolumeWarning, stacklevel=1)


def _current() -> distributed.Worker | None:
    try:
        return distributed.get_worker()
    except ValueError:  # one of Dask's local schedulers
        return None


def _settle(worker: distributed.Worker) -> int:
    """Takes this process's cores, and gives its rank among the host's."""
    global _claim
    with _lock:
        if _claim is None:
            host = get_address_host(worker.address)
            addresses = distributed.get_client().nthreads()
            peers = sum(get_address_host(address) == host for address in addresses)
            share = (os.cpu_count() or 1) // max(peers, 1)
            cores = max(min(worker.state.nthreads, share, len(os.sched_getaffinity(0))), 1)
            # POCL starts a thread for each core of the host, and reads this when OpenCL is first used.
            os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", str(cores))
            _claim = _claim_rank()
        return _claim[0]


def _claim_rank() -> tuple[int, socket.socket]:
    """The lowest that is free. An abstract socket's name leaves no file, and is freed with its process."""
    holder = socket.socket(socket.AF_UNIX)
    for rank in count():
        try:
            holder.bind(f"\0volfilter-worker-{rank}")
            break
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    return rank, holder
