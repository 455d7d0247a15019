"""Draws the README's chart from the tables of docs/performance.md.

After scripts/bench: build/venv/bin/python scripts/chart.py
"""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
STEPS = [
    "gaussian 2vox",
    "median 1vox",
    "median 2vox",
    "dilate 3vox",
    "dilate 7vox --shape box",
    "gradient 1vox",
    "rotate 30deg",
    "distance",
    "label",
]


def column(heading: str) -> list[float]:
    """For each step, the least figure for uint8 or a mask in the first table that has this column."""
    lines = (DOCS / "performance.md").read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if f"| {heading} |" in line)
    names, _, *cells = (line.strip("| ").split(" | ") for line in lines[start : lines.index("", start)])
    rows = [dict(zip(names, row, strict=False)) for row in cells]
    rows = [
        row for row in rows if row.get("Type", "mask") in ("`uint8`", "mask") and "array" not in row["Steps"]
    ]
    return [min(float(row[heading]) for row in rows if row["Steps"].split("`")[1] == step) for step in STEPS]


def main() -> None:
    series = {
        "Two CPU cores, beside the faster of ITK and SciPy": column("Beside SimpleITK and SciPy"),
        "Two CPU cores, beside the fastest other library": column("noise, `uint8`"),
        "An H200, beside the faster of CuPy and clEsperanto": column("Times as fast"),
    }
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    for number, (name, ratios) in enumerate(series.items()):
        places = [row + 0.28 * (number - 1) for row in range(len(STEPS))]
        bars = axes.barh(places, [ratio - 1 for ratio in ratios], 0.26, left=1, label=name)
        axes.bar_label(bars, [f"{ratio:g}" for ratio in ratios], padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(1, 500), xlabel="Times as fast, on uint8")
    axes.set_yticks(range(len(STEPS)), STEPS, family="monospace")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", frameon=False)
    figure.savefig(DOCS / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
