"""Drives the example viewer with real events on a display of its own, and judges it by its screenshots."""

import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

ROOT = Path(__file__).resolve().parents[2]
VIEWER = ROOT / "build/bin/example_viewer"
SIDE = 400
QUARTERS = ["coronal", "sagittal", "axial", "rendering"]
BLUE = (70, 170, 255)
SLIDER = 2 * SIDE + 20
# The phantom is 189 mm long, and the middle of its grid lies here.
PIXEL = 1.05 * 189 / SIDE
CENTRE = np.array([-0.75, 0.75, -1])


class Viewer:
    def __init__(self, process, display):
        self.process, self.display = process, display

    def do(self, *words):
        environment = {**os.environ, "DISPLAY": self.display}
        return subprocess.check_output(["xdotool", *map(str, words)], env=environment, text=True)

    def drag(self, *points):
        self.do("mousemove", *points[0], "mousedown", 1)
        for point in points[1:]:
            self.do("mousemove", *point)
        self.do("mouseup", 1)

    def screenshot(self, holds=lambda screen: True):
        """The first of which that holds, and which has a slider at rest and does not change any more."""
        last = None
        for _ in range(1200):
            assert self.process.poll() is None
            screen = np.asarray(ImageGrab.grab(xdisplay=self.display).convert("RGB")).astype(int)
            if knob_of(screen) is not None and holds(screen) and np.array_equal(screen, last):
                return screen
            last = screen
            time.sleep(0.15)
        pytest.fail("the viewer never showed it")

    def crosshair(self):
        title = self.do("search", "--name", "sigma", "getwindowname")
        return np.array(re.findall(r"-?\d+\.\d+", title)[:3], float)


@contextmanager
def stopped_afterwards(*words, **options):
    with subprocess.Popen(words, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def viewing(file):
    """The screen is as large as the window."""
    screen = ["-screen", "0", f"{2 * SIDE}x{2 * SIDE + 40}x24", "-nolisten", "tcp", "-noreset"]
    with stopped_afterwards("Xvfb", "-displayfd", "1", *screen, stdout=subprocess.PIPE, text=True) as server:
        display = f":{int(server.stdout.readline())}"
        environment = {"VOLFILTER_CACHE": str(ROOT / "build/cache"), **os.environ, "DISPLAY": display}
        environment |= {"SDL_VIDEODRIVER": "x11", "SDL_FRAMEBUFFER_ACCELERATION": "0"}
        with stopped_afterwards(VIEWER, file, env=environment) as process:
            yield Viewer(process, display)


def pane(screen, name):
    row, column = divmod(QUARTERS.index(name), 2)
    return screen[row * SIDE : (row + 1) * SIDE, column * SIDE : (column + 1) * SIDE]


def knob_of(screen):
    """None while a filter runs."""
    columns = np.flatnonzero((screen[SLIDER] == BLUE).all(-1))
    return columns.mean() if columns.size else None


def crosshair_in(picture):
    is_blue = (picture == BLUE).all(-1)
    return is_blue.sum(0).argmax(), is_blue.sum(1).argmax()


def pixel_of(point, name):
    """As in radiology: the patient's right is on the left, and the front on the left or at the top."""
    right, anterior, superior = (point - CENTRE) / PIXEL
    across, up = {"coronal": (right, superior), "sagittal": (anterior, superior), "axial": (right, anterior)}[
        name
    ]
    return round((SIDE - 1) / 2 - across), round((SIDE - 1) / 2 - up)


def brightness_at(screen, point, name):
    x, y = pixel_of(point, name)
    return pane(screen, name)[y - 3 : y + 4, x - 3 : x + 4].mean()


def roughness(screen, name):
    return np.abs(np.diff(pane(screen, name)[120:180, 220:280, 0])).mean()


def test_the_viewer_follows_the_mouse():
    lesion = np.array([32, -20, 0])  # the phantom's bright ball
    with viewing(ROOT / "data/phantom.nii.gz") as viewer:
        first = viewer.screenshot()
        for name in QUARTERS:
            assert pane(first, name)[150:250, 150:250].mean() > 40 > pane(first, name)[:20, :20].mean(), name
        assert (
            brightness_at(first, lesion, "axial") > 230 > brightness_at(first, lesion * [-1, 1, 1], "axial")
        )
        assert (
            brightness_at(first, lesion, "coronal") < 200 and brightness_at(first, lesion, "sagittal") < 200
        )

        # A click on the ball takes the other two planes through it.
        x, y = pixel_of(lesion, "axial")
        viewer.drag((x, y + SIDE))
        clicked = viewer.screenshot(lambda screen: crosshair_in(pane(screen, "axial")) == (x, y))
        assert np.abs(viewer.crosshair() - lesion).max() < 2
        for name in QUARTERS[:3]:
            assert (
                np.abs(np.subtract(crosshair_in(pane(clicked, name)), pixel_of(lesion, name))).max() <= 3
            ), name
            assert brightness_at(clicked, lesion, name) > 230, name
        assert np.array_equal(pane(clicked, "rendering"), pane(first, "rendering"))

        # A quarter of a turn shows the head's length in place of its width, with the nose to the right.
        def outline(screen):
            columns = np.flatnonzero(pane(screen, "rendering").max(axis=(0, 2)) > 30)
            return SIDE / 2 - columns[0], columns[-1] - SIDE / 2

        viewer.drag((500, 600), (590, 600), (680, 600))
        turned = viewer.screenshot(lambda screen: sum(outline(screen)) > 1.24 * sum(outline(first)))
        assert outline(turned)[1] > outline(turned)[0] + 8
        assert np.array_equal(turned[:SIDE], clicked[:SIDE])

        # The slider smooths all four, and a click meanwhile is not lost.
        viewer.drag((20, SLIDER), (200, SLIDER), (400, SLIDER))
        viewer.drag((x + 30, y + SIDE))
        smooth = viewer.screenshot(lambda screen: crosshair_in(pane(screen, "axial")) == (x + 30, y))
        assert abs(knob_of(smooth) - 400) < 2
        assert roughness(smooth, "axial") < 0.6 * roughness(turned, "axial")
        assert not np.array_equal(pane(smooth, "rendering"), pane(turned, "rendering"))

        # The scan itself has not changed.
        viewer.drag((x, y + SIDE))
        viewer.drag((400, SLIDER), (5, SLIDER))
        viewer.screenshot(lambda screen: np.array_equal(screen, turned))
        viewer.do("search", "--name", "sigma", "windowfocus", "--sync")
        viewer.do("key", "Escape")  # to no window by name, which may be gone before the key is up
        assert viewer.process.wait(60) == 0


def test_a_missing_file_is_named():
    done = subprocess.run([VIEWER, "missing.nii"], capture_output=True, text=True)
    assert done.returncode == 1 and "missing.nii" in done.stderr
