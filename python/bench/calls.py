"""What a call on a 32^3 array costs beyond its kernel. Run it with the Python that has volfilter installed.

The kernel's time is taken to be a 64th of the time for a stack of 64 such cubes. A small launch cannot fill
a device, so that errs on the side of more overhead.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import volfilter

CHAIN = volfilter.Pipeline().median(radius=1).gaussian(sigma=2)
CALLS: dict[str, Callable[..., object]] = {
    "add(operand=1)": lambda array, **more: volfilter.add(array, operand=1, **more),
    "gaussian(sigma=2)": lambda array, **more: volfilter.gaussian(array, sigma=2, **more),
    "median(radius=1)": lambda array, **more: volfilter.median(array, radius=1, **more),
    "dilate(radius=2)": lambda array, **more: volfilter.dilate(array, radius=2, **more),
    "median, then gaussian": CHAIN,
}


def milliseconds(count: int, call: Callable[..., object], *args: Any, **options: Any) -> float:
    """The median of `count` calls, after one that compiles."""
    times = []
    for _ in range(count + 1):
        start = time.perf_counter()
        call(*args, **options)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    device = parser.parse_args().device
    large = np.random.default_rng(0).integers(0, 256, (64 * 32, 32, 32), np.uint8)
    small = large[:32]
    print("| Call | Whole call, ms | Kernel, ms | Overhead, ms |\n|---|---|---|---|")
    for name, call in CALLS.items():
        whole = milliseconds(1000, call, small, device=device)
        kernel = milliseconds(20, call, large, device=device, out=call(large, device=device)) / 64
        print(f"| `{name}` | {whole:.2f} | {kernel:.2f} | {whole - kernel:.2f} |")


if __name__ == "__main__":
    main()
