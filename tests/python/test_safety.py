"""Nothing is lost or leaked through the package either. tests/cli has every format's cases."""

import os
import pickle
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import distributed
import numpy as np
import pytest
from conftest import PHANTOM, ROOT, assert_equal, noise
from distributed.comm import CommClosedError

import volfilter
from volfilter._cluster import local

sys.path.append(str(ROOT / "tests/cli"))
from homes import in_own_home


@pytest.mark.parametrize(
    "write",
    [
        lambda path, **options: volfilter.write(noise(4, 5, 6), path, **options),
        lambda path, **options: volfilter.flip(PHANTOM, axis="x", out=path, **options),
    ],
)
def test_files_that_were_not_named_are_kept(write):
    write("s.zarr")
    for output, foreign in [("scan.mhd", Path("scan.raw")), ("s.zarr", Path("s.zarr/README.txt"))]:
        foreign.write_text("someone's")
        with pytest.raises(volfilter.ArgumentError, match=f"{foreign}.*force=True"):
            write(output)
        assert foreign.read_text() == "someone's"
        write(output, force=True)
        write(output)


def test_a_transform_is_an_input():
    np.savetxt("m.txt", np.eye(4))
    steps = volfilter.Pipeline().transform(matrix="m.txt", convention="ras").stats(csv="m.txt")
    with pytest.raises(volfilter.ArgumentError, match="would replace an input"):
        steps.measure(PHANTOM)


def test_a_header_stays_within_its_folder():
    array = noise(2, 2, 2)
    array.tofile("private.raw")
    os.mkdir("download")
    fields = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = ../private.raw\n"
    Path("download/a.mhd").write_text(fields)
    with pytest.raises(volfilter.FileError, match="trust_paths=True"):
        volfilter.read("download/a.mhd")
    assert_equal(volfilter.read("download/a.mhd", trust_paths=True).array, array)


def test_what_is_made_of_a_private_file_stays_private():
    volfilter.write(noise(4, 5, 6), "private.nii")
    os.chmod("private.nii", 0o600)
    scan = pickle.loads(pickle.dumps(volfilter.read("private.nii")))
    volfilter.write(volfilter.flip(scan, axis="x"), "a.nii")
    volfilter.write(scan.with_array(scan.array > 60), "b.zarr")
    volfilter.max(noise(4, 5, 6), operand=scan, out="c.nrrd")
    assert {os.stat(name).st_mode & 0o077 for name in ("a.nii", "b.zarr", "c.nrrd")} == {0}


def test_metadata_is_stripped():
    scan = volfilter.Volume(noise(4, 5, 6), metadata={"nifti.description": b"Doe^Jane"})
    volfilter.write(scan, "kept.nii")
    volfilter.write(scan, "a.nii", strip_metadata=True)
    volfilter.Pipeline("save b.nii flip x")(scan, out="c.nii", strip_metadata=True)
    found = [b"Doe^Jane" in Path(f"{name}.nii").read_bytes() for name in ("kept", "a", "b", "c")]
    assert found == [True, False, False, False]


@pytest.mark.parametrize("mount", ["size=40k", "ro"])
def test_a_useless_home_does_no_harm(tmp_path, mount):
    code = """if True:
        import ctypes, numpy as np, volfilter
        print(volfilter.median(np.full((4, 4, 4), 7, np.uint8), radius=1).min())
        print(ctypes.CDLL(None).getenv(b"POCL_CACHE_DIR"))
    """
    assert in_own_home(tmp_path, mount, sys.executable, "-c", code) == "7\n0\n"
    assert os.listdir("temporary") == []


def test_a_home_that_fills_up_later_is_an_error_and_no_end(tmp_path):
    if volfilter.devices()[0].platform != "Portable Computing Language":
        pytest.skip("it is about POCL")
    code = """if True:
        import os, shutil, time, numpy as np, volfilter
        volfilter.devices()
        with open(os.path.expanduser("~/filler"), "wb") as file:
            file.write(bytes(shutil.disk_usage(os.path.expanduser("~")).free - 40_000))
        time.sleep(1.1)
        try:
            volfilter.median(np.zeros((4, 4, 4), np.uint8), radius=1, device=0)
        except volfilter.DeviceError as error:
            print(error)
    """
    assert "is full" in in_own_home(tmp_path, "size=32m", sys.executable, "-c", code)


INTERRUPTED = """
import os, signal, threading, volfilter
signal.signal(signal.SIGINT, signal.default_int_handler)
reading, writing = os.pipe()
os.dup2(reading, 0)

def feed():
    os.write(writing, open("whole.nii", "rb").read()[:-1])
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=feed).start()
try:
    volfilter.Pipeline()("-", out="out.zarr")
except KeyboardInterrupt:
    print("stopped")
    {then}
"""


@pytest.mark.parametrize(("then", "status"), [("os.close(writing)", 0), ("raise", -signal.SIGINT)])
def test_ctrl_c_does_not_wait_for_a_job_that_cannot_be_asked_to_stop(then, status):
    volfilter.write(noise(64, 64, 64), "whole.nii")
    line = [sys.executable, "-c", INTERRUPTED.format(then=then)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (status, "stopped\n") and os.listdir() == ["whole.nii"]


def test_the_local_cluster_admits_only_its_owner():
    with local.cluster(1, verbose=False) as cluster, distributed.Client(cluster) as owner:
        assert owner.submit(abs, -1).result() == 1
        addresses = [cluster.scheduler_address, cluster.workers[0].address, cluster.workers[0].worker_address]
        for address in addresses:
            for scheme, security in [
                ("tcp", distributed.Security()),
                ("tls", distributed.Security.temporary()),
            ]:
                stranger = distributed.rpc(
                    scheme + address.removeprefix("tls"),
                    connection_args=security.get_connection_args("client"),
                    timeout=1,
                )
                with pytest.raises((OSError, CommClosedError)):
                    owner.sync(stranger.identity)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for port in [
            cluster.scheduler.http_server.port,
            *owner.run(lambda dask_worker: dask_worker.http_server.port).values(),
        ]:
            for page in ("json/identity.json", "metrics", "info/main/logs.html"):
                with pytest.raises(urllib.error.HTTPError, match="404"):
                    direct.open(f"http://127.0.0.1:{port}/{page}", timeout=30)
