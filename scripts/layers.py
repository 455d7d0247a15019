"""Checks that includes point one way between the layers of docs/design.md."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BASE = {"core", "platform"}
ENGINE = BASE | {"device", "graph", "stores", "plan", "run"}
BELOW = {
    "core": BASE,
    "platform": BASE,
    "device": BASE,
    "graph": BASE | {"device"},
    "stores": BASE | {"device", "graph"},
    "plan": BASE | {"device", "graph", "stores"},
    "run": ENGINE,
    "cluster": ENGINE,
    "itk": BASE | {"graph", "stores"},
    "frameworks": BASE | {"device", "graph"},
    "meaning": BASE | {"device", "graph", "frameworks"},
    "filters": BASE | {"device", "graph", "stores", "itk", "frameworks", "meaning"},
    "vetting": BASE | {"device", "graph", "filters"},
    "preparing": ENGINE | {"frameworks", "filters"},
    "io": BASE | {"device", "graph", "stores", "itk", "meaning"},
}
"""What each layer may include beside itself. Bindings, apps and tests may include any."""
PUBLIC = {
    "core": "border error geometry interpolation length meaning pixel_type region span version volume",
    "device": "buffer detail device future kernel memory opencl sampler texture",
    "graph": "destination on_device operand outline picture_size pipeline point results run_options sink "
    "source step",
    "frameworks": "extend",
    "filters": "filters",
    "preparing": "compute prepare",
    "io": "catalogue io preview save",
}
"""The layer of each header or folder in include/volfilter. The rest are bindings."""
GRAPH = {f"extend/{stem}.hpp" for stem in ("graph", "stage", "value")}
"""The headers for the writers of filters that are no frameworks."""
BINDINGS = {"itk", "volfilter", "vtk"}
JOINS = {
    "lib/io/catalogue.cpp": "filters",
    "include/volfilter/catalogue.hpp": "filters",
    "lib/io/preview": "filters",
}
"""The one list of all steps, the writing of a transform in any format, and a preview, which steps draw."""
SPEAKS_OPENCL = ("lib/device/", "include/volfilter/opencl.hpp", "lib/filters/convolution/fft.cpp")


def layer_of(name: str) -> str | None:
    """Of a path as it is included."""
    first, _, rest = name.partition("/")
    if first != "volfilter":
        return first if first in BELOW else None
    if rest in GRAPH:
        return "graph"
    stem = re.split(r"[./]", rest)[0]
    layers = [layer for layer, stems in PUBLIC.items() if stem in stems.split()]
    if not layers and stem not in BINDINGS:
        sys.exit(f"give {name} its layer in scripts/layers.py")
    return layers[0] if layers else "bindings"


def faults_of(path: str) -> list[str]:
    own = layer_of(path.partition("/")[2])
    joined = JOINS.get(path, JOINS.get(path.rpartition("/")[0]))
    faults = []
    for name in re.findall(r'^#include ["<](.+)[">]', (ROOT / path).read_text(), re.MULTILINE):
        other = layer_of(name)
        if own in BELOW and other not in (None, own, joined, *BELOW[own]):
            faults.append(f"{path} is of {own}, and includes {name} of {other}")
        if path.startswith("include/") and other and not name.startswith("volfilter/"):
            faults.append(f"{path} is public, and includes {name}")
        if name.startswith(("CL/", "device/opencl")) and own in BELOW and not path.startswith(SPEAKS_OPENCL):
            faults.append(f"{path} includes OpenCL")
    return faults


def main() -> int:
    paths = subprocess.check_output(["git", "ls-files", "lib/*pp", "include"], cwd=ROOT, text=True).split()
    faults = [fault for path in paths for fault in faults_of(path)]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
