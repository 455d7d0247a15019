"""A real `dask scheduler` and its `dask worker` processes, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import distributed


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Cluster:
    """Its processes run in a folder of their own, so that no relative path works by chance."""

    def __init__(self, folder):
        self.folder, self.processes = Path(folder), []
        file = self.folder / "scheduler.json"
        self._start(
            "scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file
        )
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        options = ["--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        for _ in range(count):
            self._start("worker", self.address, *options)
        with self.client() as client:
            wait_until(lambda: len(client.nthreads()) == sum(p.poll() is None for p in self.processes[1:]))

    def client(self):
        return distributed.Client(self.address)

    def _start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1"]
        with open(self.folder / f"{len(self.processes)}.log", "w") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))


@contextmanager
def running_cluster(folder):
    cluster = Cluster(folder)
    try:
        cluster.add_workers(2)
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
