"""Draws docs/trl.svg from curves.json, and prints the table of docs/trl.md."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
COLOURS = {"grpo": "#0072b2", "gdpo": "#d98a00", "gd2po_snr": "#009e73"}
PANELS = {
    "correct": "correct (0 or 1)",
    "concise": "concise (1 &#8722; tokens / 12)",
    "reward": "correct + 0.5 &#215; concise",
}
WIDTH, HEIGHT, MARGIN = 230, 190, 45
# Each point is the mean of ten steps, so the final figures are of the last twenty.
FINAL_POINTS = 2

Run = dict[str, Any]


def text(x: float, y: float, words: object, anchor: str = "middle", colour: str = "#555") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def panel(runs: list[Run], series: str, left: float) -> list[str]:
    """Draws each estimator's mean over seeds, within the range of its seeds."""
    steps = runs[0]["step"]
    values = [value for run in runs for value in run[series]]
    low: int = math.floor(min(values) * 10)
    high: int = math.ceil(max(values) * 10)

    def y(value: float) -> float:
        return MARGIN + HEIGHT * (high - value * 10) / (high - low)

    def x(step: float) -> float:
        return left + WIDTH * step / int(steps[-1])

    def points(curve: list[float]) -> list[str]:
        return [f"{x(step):.0f},{y(value):.1f}" for step, value in zip(steps, curve, strict=True)]

    shapes = [text(left + WIDTH / 2, MARGIN - 15, PANELS[series], colour="#000")]
    for tenth in range(low, high + 1):
        shapes.append(f'<path d="M{left} {y(tenth / 10):.1f}h{WIDTH}" stroke="#ddd"/>')
        shapes.append(text(left - 5, y(tenth / 10) + 4, tenth / 10, "end"))
    for step in (0, steps[-1] // 2, steps[-1]):
        shapes.append(text(x(step), MARGIN + HEIGHT + 17, step or "step 0"))
    for estimator, colour in COLOURS.items():
        seeds = list(zip(*(run[series] for run in of(runs, estimator)), strict=True))
        band = points([max(each) for each in seeds]) + points([min(each) for each in seeds])[::-1]
        mean = points([statistics.fmean(each) for each in seeds])
        shapes += [
            f'<polygon points="{" ".join(band)}" fill="{colour}" opacity=".15"/>',
            f'<polyline points="{" ".join(mean)}" fill="none" stroke="{colour}" stroke-width="2"/>',
        ]
    return shapes


def plot(runs: list[Run]) -> str:
    width, height = (WIDTH + MARGIN) * len(PANELS) + MARGIN // 2, HEIGHT + 2 * MARGIN + 10
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12">',
        # Its own background keeps it readable on a dark page.
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for i, series in enumerate(PANELS):
        shapes += panel(runs, series, MARGIN + i * (WIDTH + MARGIN))
    for i, (estimator, colour) in enumerate(COLOURS.items()):
        left = MARGIN + i * 80
        shapes.append(f'<path d="M{left} {height - 18}h18" stroke="{colour}" stroke-width="3"/>')
        shapes.append(text(left + 23, height - 14, estimator, "start", "#000"))
    note = f"mean and range of {len(runs) // len(COLOURS)} seeds"
    shapes.append(text(width - MARGIN // 2, height - 14, note, "end"))
    return "\n".join([*shapes, "</svg>\n"])


def table(runs: list[Run]) -> str:
    def cell(values: list[float]) -> str:
        return f"{statistics.fmean(values):.3f} ± {statistics.stdev(values):.3f}"

    def final(estimator: str, series: str) -> list[float]:
        return [statistics.fmean(run[series][-FINAL_POINTS:]) for run in of(runs, estimator)]

    columns = [*PANELS, "kept"]
    rows = [["Estimator", *columns], ["---"] * (len(columns) + 1)]
    rows += [[f"`{e}`", *(cell(final(e, series)) for series in columns)] for e in COLOURS]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def of(runs: list[Run], estimator: str) -> list[Run]:
    return [run for run in runs if run["estimator"] == estimator]


def main() -> None:
    runs = json.loads((HERE / "curves.json").read_text())
    (HERE.parents[1] / "docs" / "trl.svg").write_text(plot(runs))
    print(table(runs))


if __name__ == "__main__":
    main()
