"""Every kernel under Oclgrind, which checks bounds, races and the use of the API. scripts/check runs it."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import tour
from conftest import IS_LONG, LAYER, ROOT

pytestmark = pytest.mark.skipif("VOLFILTER_TEST_OCLGRIND" not in os.environ, reason="scripts/check oclgrind")

SHAPE = (37, 10, 9)
SETTINGS = {
    "LD_PRELOAD": f"{LAYER} {os.environ.get('VOLFILTER_TEST_OCLGRIND')}",
    "OCLGRIND_CHECK_API": "1",
    "OCLGRIND_DATA_RACES": "1",
    "OCLGRIND_NUM_THREADS": "1",
    "OCLGRIND_MAX_ERRORS": "1000000",
    # It cannot run the note on aliasing that inlining leaves of a restrict parameter or a returned struct.
    "OCLGRIND_BUILD_OPTIONS": "-Drestrict= -Dalways_inline=noinline",
    "VOLFILTER_DEVICE": "0",
}
SCHEDULES = [("cpu", ""), ("gpu", ""), ("gpu", " --path texture"), ("gpu small", "")]


def faults_in(log):
    """All that Oclgrind reports, but for the forest of masks/join.cl, whose workers race by design."""
    reports = re.split(r"\n(?=\S)", log.strip()) if log.strip() else []
    return [one for one in reports if not (" data race at global" in one and re.search(BY_DESIGN, one))]


BY_DESIGN = r"Kernel: (join_runs|find_roots)\n"


def test_every_kernel_keeps_its_bounds_and_races_nowhere(volfilter, tmp_path):
    lines = tour.LINES if IS_LONG else tour.EVERYDAY
    tour.prepare(tmp_path, SHAPE)
    faults = []

    def visit(number, line):
        name = f"out-{number}.nii"
        expected = tour.outcome(volfilter, tmp_path, line, name=name)
        for disguise, path in SCHEDULES:
            log = tmp_path / f"{number}.log"
            own = {"OCLGRIND_LOG": str(log), "VOLFILTER_TEST_LOG": str(tmp_path / f"{number}.programs")}
            env = SETTINGS | own | {"VOLFILTER_TEST_DISGUISE": disguise}
            try:
                tour.assert_alike(tour.outcome(volfilter, tmp_path, line + path, env, name), expected)
            except AssertionError as error:
                faults.append(f"{disguise}: {line}{path}: {error}")
            faults.extend(f"{disguise}: {line}{path}: {one}" for one in faults_in(log.read_text())[:1])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(visit, range(len(lines)), lines))
    assert not faults, "\n\n".join(faults)

    if IS_LONG:
        seen = "".join(path.read_text() for path in tmp_path.glob("*.programs"))
        files = {str(path.relative_to(ROOT / "kernels")): path for path in (ROOT / "kernels").rglob("*.cl")}
        assert [name for name in files if f'{name}"' not in seen] == []
        text = "".join(path.read_text() for path in files.values())
        kernels = set(re.findall(r"^(?:kernel|\w*KERNEL)\b[^;{]*?\bvoid (\w+)\(", text, re.MULTILINE))
        assert kernels - set(re.findall(r"^launched (\w+)", seen, re.MULTILINE)) == set()
