"""What a first run waits for, and the cache that spares later ones."""

import glob
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, LAYER
from flat_support import load_nibabel, save_nifti
from scipy import ndimage

VOXELS = np.random.default_rng(5).integers(0, 200, (70, 40, 38)).astype("uint8")


@pytest.fixture(autouse=True)
def volume(tmp_path):
    save_nifti(tmp_path / "in.nii", VOXELS, np.eye(4))


@pytest.fixture
def compiled(volfilter, tmp_path):
    """Runs a line with empty caches of the test's own, and gives the number of programs that it compiled."""

    def run(line, **env):
        log = tmp_path / "log"
        log.write_text("")
        own = {"VOLFILTER_CACHE": "cache", "POCL_CACHE_DIR": "pocl", "XDG_CACHE_HOME": str(tmp_path / "home")}
        volfilter(*line.split(), env=own | {"LD_PRELOAD": LAYER, "VOLFILTER_TEST_LOG": str(log)} | env)
        return len(re.findall("^built with .*-cl-kernel-arg-info", log.read_text(), re.MULTILINE))

    return run


def entries(folder):
    return sorted(folder.glob("*.program*"))


def test_a_program_is_compiled_once_and_in_one_form(compiled, tmp_path, on_pocl):
    line = "in.nii median 1vox gaussian 1.5mm -o out.nii"
    assert compiled(line) == len(entries(tmp_path / "cache")) == 2
    assert [one.parent.name for one in (tmp_path / "pocl").rglob("*.so")] == ["0-0-0"] * 2
    assert compiled(line) == 0


def test_every_sigma_has_the_same_program(compiled, tmp_path, on_pocl):
    assert compiled("in.nii gaussian 4vox -o out.nii") == 1
    for sigma in ((0.6,) * 3, (4.2,) * 3, (9, 1, 1), (0, 5, 2)):
        assert compiled(f"in.nii gaussian {'x'.join(map(str, sigma))}vox -o out.nii") == 0
        right = ndimage.gaussian_filter(VOXELS.astype(float), sigma, mode="nearest")
        np.testing.assert_allclose(load_nibabel(tmp_path / "out.nii")[0].squeeze(), right, rtol=0, atol=0.51)


def test_a_prepared_chain_compiles_nothing(compiled):
    chain = "gaussian 1mm threshold otsu keep-largest"
    assert compiled(f"prepare {chain} --types uint8") > 0
    assert compiled(f"in.nii {chain} -o out.nii") == 0


def test_a_prepared_step_compiles_nothing_for_another_number(compiled):
    assert compiled("prepare threshold flip --types=UINT8") > 0
    assert compiled("in.nii threshold 17 -o out.nii") == compiled("in.nii flip z -o out.nii") == 0


def test_a_step_is_prepared_for_its_other_method_too(compiled):
    compiled("prepare gradient 1vox --types uint8", VOLFILTER_STAND_INS="")
    assert compiled("in.nii gradient 4.2vox -o out.nii") == 0


def test_every_step_can_be_prepared(volfilter):
    assert "the programs for" in volfilter("prepare", "all", "--types", "uint8").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gaussian 1mm save kept.nii", "writes a file"),
        ("stats --csv kept.nii", "writes a file"),
        ("gaussian 1mm -o kept.nii", "leave out -o"),
        ("gausian", "did you mean 'gaussian'"),
        ("calc", "only with its parameters"),
        ("--types", "takes a list"),
        ("--types uint9", "uint9"),
    ],
)
def test_prepare_refuses(volfilter, tmp_path, line, message):
    (tmp_path / "kept.nii").write_text("old")
    assert message in volfilter("prepare", *line.split(), status=2).stderr
    assert (tmp_path / "kept.nii").read_text() == "old"


def test_prepare_needs_a_cache(volfilter):
    assert "VOLFILTER_CACHE" in volfilter("prepare", status=2, env={"VOLFILTER_CACHE": "off"}).stderr
    assert "cannot write" in volfilter("prepare", status=1, env={"VOLFILTER_CACHE": "in.nii/cache"}).stderr


def test_a_read_only_cache_serves_and_the_users_own_takes_the_rest(compiled, tmp_path):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this system gives no namespace to mount in")
    compiled("prepare flip --types uint8")
    image = entries(tmp_path / "cache")
    assert all(entry.stat().st_mode & 0o444 == 0o444 for entry in image)
    env = os.environ | {
        "VOLFILTER_CACHE": "cache",
        "POCL_CACHE_DIR": "new",
        "XDG_CACHE_HOME": str(tmp_path / "home"),
    }
    for steps, added in (("flip y", 0), ("flip y add 1", 1)):
        script = f'mount --bind -o ro cache cache && exec "$0" in.nii {steps} -o out.nii'
        subprocess.run(["unshare", "-rm", "sh", "-c", script, COMMAND], cwd=tmp_path, env=env, check=True)
        assert len(entries(tmp_path / "home/volfilter")) == added
        assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0].squeeze(), VOXELS[:, ::-1] + added)
    assert entries(tmp_path / "cache") == image


def test_the_cache_drops_what_was_used_longest_ago(compiled, volfilter, tmp_path):
    cache = tmp_path / "cache"
    compiled("in.nii flip x -o out.nii")
    (used,) = entries(cache)
    idle = [cache / f"{digit * 32}.program3" for digit in "01"]
    foreign = cache / "notes.program3"
    for days, file in enumerate((*idle, foreign, used), 1):
        if file != used:
            file.write_bytes(bytes(6 << 20))
        os.utime(file, (time.time() - days * 86400,) * 2)
    assert compiled("in.nii flip x -o out.nii") == 0
    assert compiled("in.nii add 1 -o out.nii", VOLFILTER_CACHE_SIZE="10MiB") == 1
    assert [file.exists() for file in (used, *idle, foreign)] == [True, True, False, True]

    wrong = {"VOLFILTER_CACHE": "other", "VOLFILTER_CACHE_SIZE": "much"}
    assert (
        "VOLFILTER_CACHE_SIZE" in volfilter("in.nii", "add", 1, "-o", "out.nii", status=2, env=wrong).stderr
    )


def test_a_stand_in_gives_the_same_bits(compiled, tmp_path):
    compiled("prepare median 1vox --types uint8", VOLFILTER_STAND_INS="")
    compiled("in.nii median 1x1x0vox -o out.nii", VOLFILTER_STAND_INS="")
    right = ndimage.median_filter(VOXELS, (3, 3, 1), mode="nearest")
    assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0].squeeze(), right)


def test_prepare_fails_if_the_cache_is_too_small(volfilter):
    env = {"VOLFILTER_CACHE": "cache", "VOLFILTER_CACHE_SIZE": "100B"}
    assert "no room" in volfilter("prepare", "flip", "--types", "uint8", status=1, env=env).stderr


def test_an_entry_under_another_name_is_not_taken(compiled, tmp_path):
    line = "in.nii flip x add 1 -o out.nii"
    compiled(line)
    first, second = entries(tmp_path / "cache")
    second.write_bytes(first.read_bytes())
    assert compiled(line) == 1


def test_it_compiles_where_sigchld_is_ignored(compiled, volfilter):
    ignore = lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # noqa: E731
    volfilter(*"in.nii flip x -o out.nii".split(), env={"VOLFILTER_CACHE": "cache"}, preexec_fn=ignore)
    assert compiled("in.nii flip x -o out.nii") == 0


def start_compiling(folder):
    """A run whose compiler has begun."""
    env = os.environ | {"VOLFILTER_CACHE": "cache", "POCL_CACHE_DIR": "pocl"}
    run = subprocess.Popen([COMMAND, *"in.nii median 1vox -o first.nii".split()], cwd=folder, env=env)
    while run.poll() is None and not glob.glob(str(folder / "cache/.volfilter-*/work/*/*/program.bc")):
        time.sleep(0.002)
    return run


def test_the_cache_may_be_deleted_while_it_is_filled(compiled, tmp_path, on_pocl):
    run = start_compiling(tmp_path)
    for file in tmp_path.glob("cache/.volfilter-*/work/*/*/program.bc"):
        file.unlink()
    assert run.wait() == 0
    assert compiled("in.nii median 1vox -o out.nii") == 0
    assert (tmp_path / "first.nii").read_bytes() == (tmp_path / "out.nii").read_bytes()


def test_a_suspended_run_holds_up_no_other(compiled, tmp_path, on_pocl):
    run = start_compiling(tmp_path)
    run.send_signal(signal.SIGSTOP)
    try:
        compiled("in.nii median 1vox -o out.nii")
    finally:
        run.send_signal(signal.SIGCONT)
    assert run.wait() == 0
    assert (tmp_path / "first.nii").read_bytes() == (tmp_path / "out.nii").read_bytes()


def test_a_terminal_is_told_of_the_compiler(tmp_path):
    ours, theirs = pty.openpty()
    env = os.environ | {"VOLFILTER_CACHE": "cache", "CUDA_CACHE_DISABLE": "1"}
    run = subprocess.Popen(
        [COMMAND, *"in.nii median 1vox -o out.nii".split()], cwd=tmp_path, env=env, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError, match="Input/output"):
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert run.wait() == 0
    assert b"compiling kernels" in shown
    assert shown.endswith(b"\r\033[K")


def test_it_compiles_by_itself_where_the_helper_is_missing(volfilter, tmp_path):
    alone = tmp_path / "volfilter"
    alone.write_bytes(Path(COMMAND).read_bytes())
    alone.chmod(0o755)
    env = os.environ | {"VOLFILTER_CACHE": "cache"}
    subprocess.run([alone, *"in.nii flip x -o out.nii".split()], cwd=tmp_path, env=env, check=True)
    assert len(entries(tmp_path / "cache")) == 1
    assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0].squeeze(), VOXELS[::-1])
