"""Writes the table of operators and devices into docs/compatibility.md, from the tested rows.

Run it as `cd tests && python -m ops.device_table`.
"""

import re
from collections import defaultdict
from pathlib import Path

import ops.rows  # noqa: F401
from ops.table import ROWS

PAGE = Path(__file__).parents[2] / "docs/compatibility.md"
_PUBLIC = re.compile(r"((F|Tensor|fft|linalg|special|signal.windows)\.)?[A-Za-z]\w*")
_TABLE = re.compile(r"^\| Family \| On .*?\n(?!\|)", re.M | re.S)


def table():
    families, on_meta = defaultdict(dict), set()
    for row in ROWS:
        for name in (row.name, *row.covers):
            if _PUBLIC.fullmatch(name):
                known = next((names for names in families.values() if name in names), None)
                (families[row.family] if known is None else known)[name] = None
                on_meta.update([name] * row.meta)
    lines = [
        "| Family | On `cpu`, `cuda` and `meta` | On `cpu` and `cuda` |",
        "| --- | --- | --- |",
    ]
    for family, names in sorted(families.items()):
        cells = [
            " ".join(sorted(n for n in names if (n in on_meta) == side)) for side in (True, False)
        ]
        title = family.replace("_", " ").capitalize()
        lines.append(f"| {title} | {' | '.join(cell and f'`{cell}`' for cell in cells)} |")
    return "\n".join(lines) + "\n"


def updated_page():
    return _TABLE.sub(lambda _: table(), PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
