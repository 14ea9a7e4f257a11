"""Draws the main comparisons. Usage: python -m benchmarks.chart RESULTS IMAGE."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot

from benchmarks.environments import FLOOR, PEERS
from benchmarks.figures import OURS, Table
from benchmarks.report import number

_PANELS = {
    "One call, CPU time": "protocols",
    "A tool round, CPU time": "protocols",
    "One call": "calls",
    "A call on a 200-message thread": "calls",
    "A tool round": "calls",
    "A streamed reply of 50 pieces": "calls",
    "A tool round with an approval": "pausing",
    "Cold start, from Python": "start",
    "1,000 runs, wall time": "concurrency",
    "1,000 runs, peak memory": "concurrency",
}
_COLORS = {OURS: "#1f6fd0", **{peer.name: "#8b949e" for peer in PEERS}, FLOOR.name: "#d0d7de"}


def draw(results, image):
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "agencyc", "font.size": 9})
    figure, grid = pyplot.subplots(len(_PANELS) // 2, 2, figsize=(10.5, 8.5), layout="constrained")
    figure.suptitle("Shorter is better. aiohttp alone is the floor: requests with no framework.")
    for axes, (work, part) in zip(grid.flat, _PANELS.items(), strict=True):
        rows = [row for table in results.get(part, ()) for row in Table.from_json(table).rows]
        if row := next((row for row in rows if row.work == work), None):
            _draw_row(axes, row)
        else:
            axes.set_visible(False)
    figure.savefig(image, metadata={"Date": None})


def _draw_row(axes, row):
    names = [name for name in _COLORS if row.samples.get(name)]
    medians = [row.median(name) for name in names]
    bars = axes.barh(names, medians, color=[_COLORS[name] for name in names])
    axes.bar_label(bars, [f"{number(each)} {row.unit}" for each in medians], padding=3)
    title = row.work.replace(", CPU time", " on Responses") + ", CPU time" * (row.unit == "ms")
    axes.set_title(title, loc="left", fontweight="bold")
    axes.set(xticks=[], xlim=(0, max(medians) * 1.2), ylim=(len(_COLORS) - 0.4, -0.6))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text()), sys.argv[2])
