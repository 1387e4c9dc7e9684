"""The ratios as an SVG chart: bars on a logarithmic scale, which grow from PyTorch's speed."""

import math
from html import escape

from report import Result, by_group, short_ratio

COLUMN, GUTTER, LABELS, FIGURES = 400, 20, 140, 36
TOP, ROW, BAR, BOTTOM = 34, 17, 11, 22
TICKS = (0.1, 0.3, 1, 3, 10, 30, 100, 300)
# The background is the page's, so each colour has contrast with both white and black.
STYLE = (
    "text{font:12px system-ui,Helvetica,Arial,sans-serif;fill:#737b86}"
    ".title{font-weight:bold}.end{text-anchor:end}.tick{text-anchor:middle;font-size:11px}"
    ".ahead{fill:#2f81f7}.behind{fill:#d9730d}line{stroke:#737b86}.grid{stroke-opacity:.25}"
)

Row = str | Result  # a group's title, or a bar


def two_columns(results: list[Result]) -> list[list[Row]]:
    """The groups in order, divided where that makes the columns most alike in length."""
    groups: list[list[Row]] = [[title, *rows] for title, rows in by_group(results).items()]
    cuts = [
        [[row for group in side for row in group] for side in (groups[:at], groups[at:])]
        for at in range(1, len(groups) + 1)
    ]
    return [column for column in min(cuts, key=lambda cut: max(map(len, cut))) if column]


def text(x: float, y: float, words: str, style: str = "") -> str:
    styled = f' class="{style}"' if style else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{styled}>{escape(words)}</text>'


def draw_column(rows: list[Row], left: int, low: float, high: float) -> list[str]:
    def x_of(ratio: float) -> float:
        along = math.log(ratio / low) / math.log(high / low)
        return left + LABELS + along * (COLUMN - LABELS - FIGURES)

    shapes, bottom = [], TOP + ROW * len(rows)
    for tick in TICKS:
        if low <= tick <= high:
            x, style = round(x_of(tick)), "level" if tick == 1 else "grid"
            shapes.append(
                f'<line x1="{x}" x2="{x}" y1="{TOP + ROW}" y2="{bottom}" class="{style}"/>'
            )
            shapes.append(text(x, bottom + 14, f"{tick:g}x", "tick"))
    for index, row in enumerate(rows):
        y = TOP + ROW * index + (ROW - BAR) // 2
        if isinstance(row, str):
            shapes.append(text(left + LABELS - 8, y + BAR - 1, row, "title end"))
            continue
        start, end = sorted((x_of(1), x_of(row.ratio)))
        shapes += [
            text(left + LABELS - 8, y + BAR - 1, row.name, "end"),
            f'<rect x="{start:.1f}" y="{y}" width="{max(end - start, 1):.1f}" height="{BAR}" '
            f'class="{"ahead" if row.ratio >= 1 else "behind"}"/>',
            text(end + 4, y + BAR - 1, short_ratio(row.ratio)),
        ]
    return shapes


def draw(results: list[Result], title: str) -> str:
    ratios, columns = [result.ratio for result in results], two_columns(results)
    width = len(columns) * (COLUMN + GUTTER) - GUTTER
    height = TOP + ROW * max(map(len, columns)) + BOTTOM
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">',
        f"<title>{escape(title)}</title>",
        f"<style>{STYLE}</style>",
        text(4, 18, title, "title"),
    ]
    for index, rows in enumerate(columns):
        lines += draw_column(rows, index * (COLUMN + GUTTER), min(1, *ratios), max(3, *ratios))
    return "\n".join([*lines, "</svg>\n"])
