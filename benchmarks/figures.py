"""A measured figure beside its target, and tables of them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RESULTS = Path(os.environ.get("BENCHMARK_RESULTS", "build/benchmarks"))


@dataclass(frozen=True)
class Figure:
    value: float
    at_most: float | None = None
    at_least: float | None = None
    share: bool = False

    @property
    def missed(self):
        too_high = self.at_most is not None and not self.value <= self.at_most
        return too_high or (self.at_least is not None and not self.value >= self.at_least)

    def __str__(self):
        def show(value):
            return f"{number(100 * value)}%" if self.share else number(value)

        limits = [("≤", self.at_most), ("≥", self.at_least)]
        target = "".join(f" ({sign} {show(limit)})" for sign, limit in limits if limit is not None)
        return (f"**{show(self.value)}**" if self.missed else show(self.value)) + target


def share(value, **target):
    return Figure(value, share=True, **target)


def number(value):
    if np.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def publish(name, rows):
    """Print rows (dicts with the same keys) as Markdown as they come, and save them. A miss is bold."""
    lines, kept = [], []
    print(f"\n{name}\n", flush=True)
    for row in rows:
        cells = [number(cell) if isinstance(cell, int | float) else str(cell) for cell in row.values()]
        fresh = [cells] if kept else [list(row), ["---"] * len(row), cells]
        lines += [f"| {' | '.join(line)} |" for line in fresh]
        print(*lines[-len(fresh) :], sep="\n", flush=True)
        kept.append({key: cell.value if isinstance(cell, Figure) else cell for key, cell in row.items()})
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (RESULTS / f"{name}.json").write_text(json.dumps(kept, indent=1, default=float))
