"""volfilter-cluster beside dask-image, with one worker and with two, and the workers' memory.

Each worker is a process with one thread, and is held to a core of its own. Stores lie in a temporary folder,
and hold smoothed noise.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import distributed
import numpy as np
import zarr
from dask_image import ndfilters
from numcodecs import Blosc

import volfilter
import volfilter.dask

CHAIN = "median 1vox gaussian 2vox"
BLOCK = (128, 512, 512)
CHUNK = (128, 128, 128)


@contextmanager
def cluster(workers: int) -> Iterator[Any]:
    cores = sorted(os.sched_getaffinity(0))
    with (
        distributed.LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None) as local,
        distributed.Client(local) as client,
    ):
        for core, pid in zip(cores[:workers], client.run(os.getpid).values(), strict=True):
            for thread in os.listdir(f"/proc/{pid}/task"):
                os.sched_setaffinity(int(thread), {core})
        yield client


def make_store(path: str, shape: tuple[int, int, int]) -> None:
    tile = volfilter.gaussian(np.random.default_rng(0).integers(0, 256, BLOCK, np.uint8), sigma=0.6)
    array = zarr.create_array(
        path, shape=shape, chunks=CHUNK, dtype="u1", zarr_format=2, compressors=Blosc("zstd", 1)
    )
    for place in np.ndindex(*np.floor_divide(shape, BLOCK)):
        array[tuple(slice(i * side, (i + 1) * side) for i, side in zip(place, BLOCK, strict=True))] = tile


def command(client: Any, store: str, words: str = CHAIN) -> None:
    line = [store, *words.split(), "-o", "ours.zarr", "--force", "--scheduler", client.scheduler.address]
    program = Path(sys.executable).with_name("volfilter-cluster")
    subprocess.run([program, *line], check=True, stdout=subprocess.DEVNULL)


def through_arrays(store: str, output: str, filtered: Callable[[Any], Any]) -> None:
    source = da.from_zarr(os.path.abspath(store), chunks=BLOCK)
    result = filtered(source)
    target: Any = zarr.create_array(
        os.path.abspath(output),
        shape=result.shape,
        chunks=CHUNK,
        dtype=result.dtype,
        zarr_format=2,
        compressors=Blosc("zstd", 1),
        overwrite=True,
    )
    da.store(result, target, lock=False)


def with_dask_image(array: Any) -> Any:
    """In floats between the passes of the Gaussian, which SciPy would else truncate to bytes."""
    median = ndfilters.median_filter(array, 3, mode="nearest").astype(np.float32)
    return da.rint(ndfilters.gaussian_filter(median, 2, mode="nearest")).astype(np.uint8)


def seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_memory() -> int:
    """MiB, since the last call."""
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    Path("/proc/self/clear_refs").write_text("5")
    return int(kib) // 1024


def against_the_peer(client: Any, runs: int) -> None:
    ours = seconds(lambda: command(client, "small.zarr"), runs)
    lazy = seconds(
        lambda: through_arrays("small.zarr", "lazy.zarr", lambda a: volfilter.dask.apply(CHAIN, a)), runs
    )
    peer = seconds(lambda: through_arrays("small.zarr", "peer.zarr", with_dask_image), 1)
    result = volfilter.read("ours.zarr").array
    difference = np.abs(result.astype(np.int16) - volfilter.read("peer.zarr").array).max()
    if difference > 1 or not np.array_equal(result, volfilter.read("lazy.zarr").array):
        sys.exit("the results disagree")
    print(f"dask-image: {peer:.1f} s")
    print(f"volfilter-cluster, with its start and its pyramid: {ours:.2f} s, {peer / ours:.1f} times as fast")
    print(f"volfilter.dask: {lazy:.2f} s, {peer / lazy:.1f} times as fast")


def decoding_rate(chunk: bytes) -> float:
    return math.prod(CHUNK) / seconds(lambda: Blosc().decode(chunk), 101)


def encoding_rate(chunk: bytes) -> float:
    """Chunks in a second. It shows what a second core is worth, which may be a thread of the first."""
    codec, voxels = Blosc("zstd", 1), Blosc().decode(chunk)
    start, count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 10:
        codec.encode(voxels)
        count += 1
    return count / elapsed


def beside_bare_work(client: Any, runs: int) -> tuple[float, float]:
    """The large job's time, and all workers' rate of bare work, taken in turns."""
    chunk = Path("large.zarr/0.0.0").read_bytes()
    times, rates = [], []
    for _ in range(runs):
        times.append(seconds(lambda: command(client, "large.zarr"), 1))
        rates.append(sum(client.run(encoding_rate, chunk).values()))
    return statistics.median(times), statistics.median(rates)


def without_filters(client: Any, voxels: int, runs: int) -> None:
    """What is left for a worker's cores when a GPU does the filtering."""
    copy = seconds(lambda: command(client, "large.zarr", "cast uint8"), runs)
    stored = sum(path.stat().st_size for path in Path("ours.zarr").rglob("*") if path.is_file())
    print(f"with no filter: {copy:.1f} s, {voxels / copy / 1e6:.0f} Mvoxel/s")
    print(f"the store has {stored / voxels:.2f} bytes for each voxel")
    rates = client.run(decoding_rate, Path("large.zarr/0.0.0").read_bytes())
    print(f"decoding alone: {min(rates.values()) / 1e6:.0f} Mvoxel/s")


def memory(client: Any) -> None:
    jobs: dict[str, Callable[[str], None]] = {
        f"volfilter-cluster {words}": partial(command, client, words=words)
        for words in (CHAIN, "threshold otsu stats", "gaussian 2vox threshold otsu fill-holes dilate 1vox")
    }
    jobs[f"volfilter.dask {CHAIN} threshold otsu"] = lambda store: through_arrays(
        store, "lazy.zarr", lambda array: volfilter.dask.apply(f"{CHAIN} threshold otsu", array)
    )
    for name, job in jobs.items():
        job("small.zarr")  # compiles
        peaks = []
        for store in ("small.zarr", "large.zarr"):
            client.run(peak_memory)
            job(store)
            peaks.append(max(client.run(peak_memory).values()))
        print(f"{name}: a worker's peak is {peaks[0]} MiB, and {peaks[1]} MiB at ten times the volume")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1024, help="of a slice; a multiple of 512")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_store("small.zarr", (256, options.side, options.side))
        make_store("large.zarr", (2560, options.side, options.side))
        times, bare = {}, {}
        for workers in (1, 2):
            with cluster(workers) as client:
                command(client, "small.zarr")  # compiles
                times[workers], bare[workers] = beside_bare_work(client, options.runs)
                rate = 2560 * options.side**2 / times[workers] / 1e6
                print(f"{workers} worker(s), the large volume: {times[workers]:.1f} s, {rate:.0f} Mvoxel/s")
                if workers == 1:
                    without_filters(client, 2560 * options.side**2, options.runs)
                if workers == 2:
                    print(f"two workers are {times[1] / times[2]:.2f} times as fast as one")
                    print(f"at bare encoding, they are {bare[2] / bare[1]:.2f} times as fast")
                    against_the_peer(client, options.runs)
                    memory(client)


if __name__ == "__main__":
    main()
