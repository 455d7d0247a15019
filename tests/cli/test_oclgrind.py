"""Every kernel under Oclgrind, which checks bounds, races and the use of the API. scripts/check runs it."""

import os
import re
import subprocess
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
    "VOLFILTER_DEVICE": "0",
    "VOLFILTER_CACHE": "off",  # its key knows nothing of OCLGRIND_BUILD_OPTIONS
}
# It cannot run the note on aliasing that inlining leaves of a restrict parameter or a returned struct.
OPTIONS = "-Drestrict= -Dalways_inline=noinline"
SCHEDULES = [("cpu", ""), ("gpu", ""), ("gpu", " --path texture"), ("gpu small little-memory", "")]


def faults_in(log):
    """All that Oclgrind reports, but for the races that docs/faults.md excuses."""
    reports = re.split(r"\n(?=\S)", log.strip()) if log.strip() else []
    return [one for one in reports if not (" data race at global" in one and re.search(BY_DESIGN, one))]


BY_DESIGN = r"Kernel: (join_runs|find_roots|VkFFT_main)\n"


def test_every_kernel_keeps_its_bounds_and_races_nowhere(volfilter, tmp_path):
    lines = tour.LINES if IS_LONG else tour.EVERYDAY
    tour.prepare(tmp_path, SHAPE)

    def simulate(number, line, disguise, options, expected):
        log = tmp_path / f"{number}.log"
        env = SETTINGS | {
            "OCLGRIND_BUILD_OPTIONS": options,
            "OCLGRIND_LOG": str(log),
            "VOLFILTER_TEST_LOG": str(tmp_path / f"{number}.programs"),
            "VOLFILTER_TEST_DISGUISE": disguise,
        }
        try:
            tour.assert_alike(tour.outcome(volfilter, tmp_path, line, env, f"{number}.nii"), expected)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            return [*faults_in(log.read_text())[:1], re.sub(r".*Relink.*\n", "", str(error))]
        return faults_in(log.read_text())[:1]

    def visit(number, line):
        expected = tour.outcome(volfilter, tmp_path, line, name=f"{number}.nii")
        # Oclgrind 21.10 gets a `zext` of a vector of truth values wrong, which only its optimiser makes.
        # So the verdict on a suspect is that of the unoptimised kernel, which takes five times as long.
        return [
            f"{disguise}: {line}{path}: {fault}"
            for disguise, path in SCHEDULES
            if simulate(number, line + path, disguise, OPTIONS, expected)
            for fault in simulate(number, line + path, disguise, f"{OPTIONS} -cl-opt-disable", expected)
        ]

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [fault for found in pool.map(visit, range(len(lines)), lines) for fault in found]
    assert not faults, "\n\n".join(faults)

    if IS_LONG:
        seen = "".join(path.read_text() for path in tmp_path.glob("*.programs"))
        files = {str(path.relative_to(ROOT / "kernels")): path for path in (ROOT / "kernels").rglob("*.cl")}
        assert [name for name in files if f'"<{name}>"' not in seen] == []
        text = "".join(path.read_text() for path in files.values())
        kernels = set(
            re.findall(r"^(?:kernel|\w*KERNEL|ONE_ITEM)\b[^;{]*?\bvoid (\w+)\(", text, re.MULTILINE)
        )
        assert kernels - set(re.findall(r"^launched (\w+)", seen, re.MULTILINE)) == set()
