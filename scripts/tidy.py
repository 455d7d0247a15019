"""Runs clang-tidy so that it sees every C and C++ file of the repository, and none twice.

    scripts/tidy.py BUILD_FOLDER [FLAG]...

Sources go through the build's unity files, as most of the time goes into the headers that they share.
One that the build does not compile is taken alone, with the flags given here.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^#include ["<](.+)[">]', re.MULTILINE)


def tracked(*patterns: str) -> set[Path]:
    names = subprocess.check_output(["git", "ls-files", *patterns], cwd=ROOT, text=True)
    return {ROOT / name for name in names.splitlines()}


def jobs_for(sources: set[Path], build: Path, flags: list[str]) -> list[list[str]]:
    """Arguments for each run, the largest first."""
    left = set(sources)
    jobs = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        parts = INCLUDE.findall(unit.read_text()) if unit.parent.name == "Unity" else [unit]
        if new := left & {Path(part).resolve() for part in parts}:
            left -= new
            jobs.append((sum(part.stat().st_size for part in new), ["-p", str(build), str(unit)]))
    alone = [[str(source), "--", *flags] for source in sorted(left)]
    return alone + [arguments for _, arguments in sorted(jobs, reverse=True)]


def never_included(headers: set[Path], sources: set[Path]) -> set[Path]:
    left = set(headers)
    unread = list(sources)
    while unread:
        for name in INCLUDE.findall(unread.pop().read_text()):
            found = {header for header in left if str(header).endswith("/" + name)}
            left -= found
            unread += found
    return left


def is_tidy(arguments: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    command += ["--extra-arg=-Wno-unknown-warning-option", *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout, done.stderr, sep="", flush=True)
    return done.returncode == 0


def main() -> int:
    sources = tracked("*.cpp", "*.c")
    unseen = never_included(tracked("*.hpp", "*.h"), sources)
    for header in sorted(unseen):
        print(f"{header}: no source includes it")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(is_tidy, jobs_for(sources, Path(sys.argv[1]).resolve(), sys.argv[2:])))
    return 0 if all(results) and not unseen else 1


if __name__ == "__main__":
    sys.exit(main())
