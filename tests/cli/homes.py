"""A home folder that is full or read-only."""

import os
import subprocess

import pytest


def in_own_home(folder, mount, *command):
    """Runs a command in `folder`, with a home that is a tmpfs with these options. It must print no error."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this system gives no namespace to mount in")
    for name in ("home", "temporary"):
        (folder / name).mkdir()
    caches = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "VOLFILTER_CACHE")
    env = {name: value for name, value in os.environ.items() if name not in caches}
    env |= {"HOME": str(folder / "home"), "TMPDIR": str(folder / "temporary")}
    line = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o {mount} none "$HOME" && exec "$@"',
        "sh",
        *command,
    ]
    done = subprocess.run(line, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
