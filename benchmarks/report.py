"""The results of a run, as lines of text or as a Markdown table."""

import itertools
from dataclasses import dataclass

from limits import Limit

GROUP_TITLES = {
    "calls": "Small calls",
    "training": "Training steps",
    "autocast": "Under autocast",
    "twins": "The same in float32",
}


@dataclass(frozen=True)
class Result:
    name: str
    group: str
    theirs: float
    ours: float
    goal: float
    limit: Limit | None = None

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    @property
    def share(self) -> str:
        if not self.limit:
            return ""
        share = self.limit.seconds / self.ours
        return f"{share:.{int(share < 0.01)}%} ({self.limit.bound})"


def by_group(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        title = GROUP_TITLES.get(result.group, result.group.replace("_", " ").capitalize())
        groups.setdefault(title, []).append(result)
    return groups


def duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if rounded >= 1 else (1e3, "ms") if rounded >= 1e-3 else (1e6, "us")
    return f"{rounded * scale:.3g} {unit}"


def short_ratio(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 9.95 else 1 if ratio >= 1.2 else 2}f}"


def text_lines(results: list[Result]) -> list[str]:
    width = max((len(result.name) for result in results), default=0)
    return [
        f"{r.name:{width}}  torch {duration(r.theirs):>9}   ours {duration(r.ours):>9}"
        f"  {r.ratio:6.2f}x   goal {f'{r.goal:g}x':5} {'' if r.ratio >= r.goal else 'SHORT':5}"
        f"{f' of the limit: {r.share}' if r.limit else ''}".rstrip()
        for r in itertools.chain(*by_group(results).values())
    ]


def markdown_lines(results: list[Result]) -> list[str]:
    lines = [
        "| Workload | PyTorch | mytorch | Ratio | Share of the limit |",
        "| --- | ---: | ---: | ---: | ---: |",
    ]
    for title, members in by_group(results).items():
        lines.append(f"| **{title}** | | | | |")
        for r in members:
            cells = f"`{r.name}`", duration(r.theirs), duration(r.ours), short_ratio(r.ratio)
            lines.append(f"| {' | '.join(cells)} | {r.share} |")
    return lines
