"""volfilter-cluster against a real scheduler and two workers gives the voxels and the text of volfilter."""

import functools
import http.server
import os
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
import zarr
from cluster_support import running_cluster, wait_until
from conftest import COMMAND, PHANTOM, assert_equal, noise, patches
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from ome_zarr_models import v05

import volfilter

CLUSTER_COMMAND = COMMAND.with_name("volfilter-cluster")
CHAIN = "median 1vox gaussian 2vox"
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("workers")) as running:
        yield running


@pytest.fixture(autouse=True)
def input_store(own_folder):
    volfilter.write(volfilter.gaussian(noise(20, 70, 530), sigma=1), "in.zarr", spacing=(3, 1, 1))


def line_for(cluster, words, block="128x32x16"):
    return [CLUSTER_COMMAND, *words.split(), "--scheduler", cluster.address, "--block", block]


def run(line, status=0):
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    return done


def assert_as_on_one_machine(words, store="out.zarr"):
    """Gives what that prints."""
    done = run([COMMAND, *words.split(), "-o", "expected.zarr"])
    assert_equal(zarr.open_array(f"{store}/0")[:], zarr.open_array("expected.zarr/0")[:])
    assert_equal(volfilter.read(store).affine, volfilter.read("expected.zarr").affine)
    assert not Path(store, "unfinished").exists()
    return done.stdout


def marks():
    return list(Path("out.zarr/unfinished").glob("*/0/[0-9]*"))


def test_the_store_and_the_table_are_no_more_readable_than_the_input(cluster):
    os.chmod("in.zarr", 0o700)
    run(line_for(cluster, "in.zarr stats --csv out.csv -o out.zarr --strip-metadata", "256x64x16"))
    made = [Path("out.csv"), Path("out.zarr"), *Path("out.zarr").rglob("*")]
    assert {path.stat().st_mode & 0o077 for path in made} == {0}


def test_a_table_replaces_no_input_and_no_part_of_the_store(cluster):
    np.savetxt("m.txt", np.eye(4))
    for words, cause in [
        ("in.zarr stats --csv in.zarr/.zattrs", "would replace an input"),
        ("in.zarr transform m.txt --convention ras stats --csv m.txt", "would replace an input"),
        ("in.zarr stats --csv out.zarr/.zattrs -o out.zarr", "lies within the other"),
    ]:
        assert cause in run(line_for(cluster, words), status=2).stderr


def test_a_header_stays_within_its_folder(cluster):
    noise(2, 2, 2).tofile("private.raw")
    os.mkdir("download")
    fields = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = ../private.raw\n"
    Path("download/a.mhd").write_text(fields)
    assert "--trust-paths" in run(line_for(cluster, "download/a.mhd -o out.zarr"), status=1).stderr
    run(line_for(cluster, "download/a.mhd -o out.zarr --trust-paths"))
    assert_equal(volfilter.read("out.zarr").array, noise(2, 2, 2))


def test_labels_are_known_by_the_users_word_and_never_averaged(cluster):
    volfilter.write(patches(), "plain.zarr", spacing=2)
    for name in ("plain.zarr", f"simplecache::file://{Path.cwd()}/plain.zarr"):
        assert (
            "looks like labels" in run(line_for(cluster, f"{name} resample 1mm -o out.zarr"), status=2).stderr
        )
    assert not Path("out.zarr").exists()
    words = "plain.zarr --content labels --form sform --lenient resample 1.5mm"
    run(line_for(cluster, f"{words} -o out.zarr", "8x6x4"))
    assert_as_on_one_machine(words)
    assert set(np.unique(volfilter.read("out.zarr").array)) == {0, 10, 50, 90}
    assert volfilter.read("out.zarr").content == "labels"
    refused = line_for(cluster, "plain.zarr treat-as labels gaussian 1vox -o mixed.zarr", "8x6x4")
    assert "average labels" in run(refused, status=2).stderr


def test_a_store_keeps_its_meaning(cluster):
    image = volfilter.Volume(noise(2, 4, 5, 6), axes="czyx", spacing=2, unit="Gy", channel_names=["a", "b"])
    volfilter.write(image, "dose.zarr")
    assert run(line_for(cluster, "dose.zarr median 1vox -o out.zarr")).stderr == ""
    result = volfilter.read("out.zarr")
    assert (result.unit, result.channel_names) == ("Gy", ("a", "b"))


def test_a_chain_gives_a_pyramid_that_napari_s_reader_opens(cluster):
    done = run(line_for(cluster, f"in.zarr {CHAIN} -o out.zarr"))
    assert (done.stdout, done.stderr) == (assert_as_on_one_machine(f"in.zarr {CHAIN}"), "")
    (image,) = Reader(parse_url("out.zarr"))()
    assert [level.shape for level in image.data] == [(20, 70, 530), (20, 35, 265), (10, 18, 133)]
    means = image.data[0].compute().reshape(20, 35, 2, 265, 2).mean((2, 4))
    assert np.abs(image.data[1].compute() - means).max() <= 0.5
    # Each level lies where the library's own resampling puts it.
    smaller = volfilter.resample("out.zarr", size=(10, 18, 133), interpolation="linear")
    np.testing.assert_allclose(volfilter.read("out.zarr", level=2).affine, smaller.affine)


@pytest.mark.parametrize(
    "words",
    [
        "threshold otsu label label-stats --intensity @input",
        "histogram resample 2mm stats --json project z",
    ],
)
def test_passes_across_blocks(cluster, words):
    printed = run(line_for(cluster, f"in.zarr {words} -o out.zarr")).stdout
    assert printed == assert_as_on_one_machine(f"in.zarr {words}") != ""


def test_the_levels_of_a_turned_volume_keep_their_place(cluster):
    affine = np.array([[0, -2, 0, 10], [-0.6, 0, 0.8, 20], [0.8, 0, 0.6, -30], [0, 0, 0, 1]])
    volfilter.write(volfilter.Volume(noise(6, 8, 300), affine=affine), "turned.nii")
    run(line_for(cluster, "turned.nii -o out.zarr"))
    smaller = volfilter.resample("turned.nii", size=(3, 8, 150))
    np.testing.assert_allclose(volfilter.read("out.zarr", level=1).affine, smaller.affine, atol=1e-6)


def assert_same_store(store, expected):
    """The levels and all metadata, but for the sizes of the chunks."""
    ours, theirs = zarr.open_group(store, mode="r"), zarr.open_group(expected, mode="r")
    assert {key: value for key, value in ours.attrs.items() if key != "volfilter-cluster"} == dict(
        theirs.attrs
    )
    assert len(list(theirs.arrays())) > 1
    for name, level in theirs.arrays():
        assert_equal(ours[name][:], level[:])


@pytest.mark.parametrize("content", ["", "--content colour", "--content vectors"])
def test_the_store_is_the_one_that_one_machine_writes(cluster, content):
    ids = (noise(3, 2, 4, 8, 59).astype(np.uint64) << 40 | 1).repeat(5, -1)
    volfilter.write(ids, "ids.zarr", axes="ctzyx")
    words = f"ids.zarr {content} --pyramid --zarr-version 3"
    line = line_for(cluster, f"{words} -o out.zarr --resume")
    assert run(line).stderr == ""
    run([COMMAND, *words.split(), "-o", "expected.zarr"])
    assert_same_store("out.zarr", "expected.zarr")
    v05.Image.from_zarr(zarr.open_group("out.zarr", mode="r"))
    assert np.isin(zarr.open_array("out.zarr/1")[:], ids).all() == (content == "")
    assert "to do" not in run([*line, "--verbose"]).stderr


@pytest.mark.parametrize("place", ["{}", "simplecache::file://{}"])
def test_labels_go_into_the_store_that_they_are_made_from(cluster, place):
    volfilter.write(volfilter.read("in.zarr"), "s.zarr", pyramid=True)
    run([COMMAND, *"s.zarr threshold 62 -o s.zarr/labels/expected".split()])
    url = place.format(Path("s.zarr").absolute())
    line = line_for(cluster, f"{url} threshold 62 -o {url}/labels/out --resume")
    run(line)
    assert_same_store("s.zarr/labels/out", "s.zarr/labels/expected")
    assert zarr.open_group("s.zarr/labels").attrs["labels"] == ["expected", "out"]
    assert "to do" not in run([*line, "--verbose"]).stderr


def test_an_early_store_of_float16_behind_a_url(cluster):
    values = noise(4, 8, 30).astype(np.float16)
    keys = dict(name="v2", separator="/")
    zarr.create_array("old.zarr", data=values, chunks=(2, 8, 9), zarr_format=2, chunk_key_encoding=keys)
    header = Path("old.zarr/.zarray")
    header.write_text(header.read_text().replace("dimension_separator", "unknown"))
    run(line_for(cluster, f"simplecache::file://{Path.cwd()}/old.zarr -o out.zarr"))
    assert_equal(zarr.open_array("out.zarr/0")[:], values.astype(np.float32))


def test_a_job_that_cannot_start_leaves_the_old_store(cluster):
    run([COMMAND, "in.zarr", "-o", "out.zarr"])
    Path("own.cl").write_text("float filter(VF_VOLUME) { return unknown; }")
    assert "unknown" in run(line_for(cluster, "in.zarr kernel own.cl -o out.zarr --force"), 1).stderr
    assert_as_on_one_machine("in.zarr")


def test_resuming_notices_what_a_kernel_includes(cluster):
    Path("own.cl").write_text('#include "gain.h"\nfloat filter(VF_VOLUME) { return GAIN * vf_at(0, 0, 0); }')
    Path("gain.h").write_text("#define GAIN 1")
    line = line_for(cluster, "in.zarr kernel own.cl -o out.zarr --resume")
    run(line)
    Path("gain.h").write_text("#define GAIN 0.5f")
    assert "different input files" in run(line, 1).stderr


def test_a_folder_of_slices(cluster):
    Path("slices").mkdir()
    for number, one in enumerate(volfilter.read("in.zarr").array):
        volfilter.write(one, f"slices/z{number}.tif")
    run(line_for(cluster, f"slices {CHAIN} -o out.zarr"))
    assert_as_on_one_machine(f"slices {CHAIN}")


def test_labels_are_not_blended_in_the_pyramid(cluster):
    run(line_for(cluster, "in.zarr threshold 62 label -o out.zarr --quiet"))
    levels = [zarr.open_array(f"out.zarr/{level}")[:] for level in (0, 1)]
    assert (
        (levels[1][..., None, None] == levels[0].reshape(20, 35, 2, 265, 2).swapaxes(2, 3)).any((3, 4)).all()
    )


def test_files_lie_where_the_line_was_typed(cluster):
    Path("shift.txt").write_text("1 0 0 3\n0 1 0 0\n0 0 1 0\n0 0 0 1\n")
    words = "in.zarr transform shift.txt --convention ras subtract in.zarr stats --csv"
    run(line_for(cluster, f"{words} cluster.csv"))
    run([COMMAND, *words.split(), "alone.csv"])
    assert Path("cluster.csv").read_text() == Path("alone.csv").read_text()


def test_warnings_are_said_once(cluster):
    words = "in.zarr multiply 9 cast uint8 -o out.zarr"
    assert run(line_for(cluster, words)).stderr == run([COMMAND, *words.split()]).stderr != ""


def test_urls_with_time_and_channels(cluster):
    volfilter.write(noise(2, 3, 4, 20, 300), "series.zarr", axes="ctzyx", spacing="5um")

    class Silent(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Silent, directory=".")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for words in ("gaussian 10um", "gaussian 10um --channel 1"):
            output = f"simplecache::file://{os.getcwd()}/out.zarr"
            run(line_for(cluster, f"{url}/series.zarr {words} -o {output} --force", "200x20x4"))
            assert_as_on_one_machine(f"series.zarr {words}")
            assert_equal(
                volfilter.read("out.zarr", level=1).array,
                volfilter.resample("out.zarr", size=(2, 10, 150)).array,
            )
        run(line_for(cluster, f"{url}/series.zarr/0 gaussian 10um -o out.zarr --force"))
        assert_as_on_one_machine("series.zarr gaussian 10um")
        assert "there is no Zarr store" in run(line_for(cluster, f"{url}/none.zarr stats"), 1).stderr
        server.shutdown()


def test_a_killed_worker_changes_nothing(cluster):
    words = f"in.zarr {CHAIN} threshold otsu label"
    with subprocess.Popen(line_for(cluster, f"{words} -o out.zarr --quiet", "64x24x10")) as job:
        wait_until(lambda: len(marks()) >= 3)
        victim = next(process for process in cluster.processes[1:] if process.poll() is None)
        victim.kill()
        victim.wait()
        assert job.poll() is None
        assert job.wait(300) == 0
    cluster.add_workers(1)
    assert_as_on_one_machine(words)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_resuming_redoes_only_what_is_unfinished(cluster, ending):
    line = line_for(cluster, f"in.zarr {CHAIN} -o out.zarr", "64x16x8")
    with subprocess.Popen(line) as job:
        wait_until(lambda: len(marks()) >= 10)
        job.send_signal(ending)
    chunks = [Path("out.zarr/0", *mark.name.split(".")[2:]) for mark in marks()]
    before = [chunk.stat().st_mtime_ns for chunk in chunks]

    assert "is unfinished" in run([COMMAND, "info", "out.zarr"], 1).stderr
    with pytest.raises(FileNotFoundError):
        zarr.open_group("out.zarr", mode="r")
    assert "--resume goes on" in run(line, 1).stderr
    assert "different steps" in run([*line, "flip", "x", "--resume"], 1).stderr
    changed = Path("in.zarr/0/0/0/0")
    times = changed.stat().st_atime_ns, changed.stat().st_mtime_ns
    changed.touch()
    assert "different input files" in run([*line, "--resume"], 1).stderr
    os.utime(changed, ns=times)

    run([*line, "--resume"])
    assert [chunk.stat().st_mtime_ns for chunk in chunks] == before
    assert_as_on_one_machine(f"in.zarr {CHAIN}")
    assert "to do" not in run([*line, "--resume", "--verbose"]).stderr


def test_without_a_scheduler_it_starts_a_cluster():
    done = run([CLUSTER_COMMAND, "in.zarr", *CHAIN.split(), "-o", "out.zarr", "--workers", "2"])
    assert done.stderr == ""
    assert_as_on_one_machine(f"in.zarr {CHAIN}")


def test_a_store_that_workers_do_not_share_is_never_complete(cluster):
    assert "all of them share" in run(line_for(cluster, "in.zarr -o memory://out.zarr"), 1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("in.zarr save other.nii -o out.zarr", 2, "save cannot be distributed"),
        (f"{PHANTOM} median 1vox -o out.zarr", 2, "convert it first"),
        ("in.zarr mask in.nii.gz -o out.zarr", 2, "in.nii.gz can only be read from start to end"),
        ("in.zarr -o simplecache::file://in.zarr --force", 2, "would replace an input"),
        ("in.zarr median 1vox", 2, "would produce nothing"),
        ("in.zarr median 1vox -o out.nii", 2, "ends in .zarr"),
        ("in.zarr median 1vox -o in.zarr --force", 2, "would replace an input"),
        ("in.zarr median 1vox -o out.zarr --workers 2", 2, "not allowed with"),
        ("in.zarr median 1vox -o photos.zarr --force", 1, "is no Zarr store"),
        ("in.zarr median 1vox -o nowhere/out.zarr", 1, "does not exist"),
        ("in.zarr median 1vox -o nothing://out.zarr", 1, "cannot open nothing://"),
    ],
)
def test_refusals_come_before_any_work(cluster, words, status, message):
    Path("photos.zarr").mkdir()
    Path("photos.zarr/one.jpg").touch()
    volfilter.write(volfilter.read("in.zarr"), "in.nii.gz")
    before = sorted(Path().rglob("*"))
    error = run(line_for(cluster, words), status).stderr
    assert message in error and error.count("\n") == 1
    assert sorted(Path().rglob("*")) == before
