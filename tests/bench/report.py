"""The rows as a Markdown table, and as a chart."""
from html import escape
from typing import Optional

from measure import Row

COLUMNS = (("Group", 12), ("Work", 44), ("paddock", 10), ("Against", 34), ("Ratio", 7),
           ("Apart", 7), ("Floor", 7), ("Target", 12))


def line(*cells: str) -> str:
    return "| " + " | ".join(cell.ljust(width) for cell, (_, width) in zip(cells, COLUMNS)) + " |"


def heading() -> str:
    return line(*(name for name, _ in COLUMNS)) + "\n" + line(*("-" * size for _, size in COLUMNS))


def number(value: Optional[float]) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_row(name: str, row: Row) -> str:
    against = f"{row.against}: {number(row.reference)} {row.unit}" if row.against else ""
    return line(name, row.work, f"{number(row.value)} {row.unit}", against,
                number(row.ratio if row.against else None), number(row.spaced_ratio),
                number(row.floor_ratio), number(row.target) + " missed" * row.missed)


def chart(rows: list[tuple[str, Row]]) -> str:
    """An SVG with a bar for each row in which paddock is to be the faster."""
    bars = [(name, row) for name, row in rows if row.against and row.unit == "ms"
            and row.target is not None and row.target <= 1]
    left, scale, step = 560, 260, 22
    height = step * (len(bars) + 2)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + scale + 130}" '
             f'height="{height}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="{left}" y="16">paddock\'s time, as a share of the other\'s (grey)</text>']
    for index, (name, row) in enumerate(bars, 1):
        top, width = index * step + 6, min(row.ratio, 1.25) * scale
        label = escape(f"{name}: {row.work} / {row.against}")
        parts += [f'<text x="{left - 8}" y="{top + 12}" text-anchor="end">{label}</text>',
                  f'<rect x="{left}" y="{top}" width="{scale}" height="16" fill="#e0e0e0"/>',
                  f'<rect x="{left}" y="{top}" width="{width:.1f}" height="16" fill="#2a6f97"/>',
                  f'<text x="{left + width + 6:.1f}" y="{top + 12}">{number(row.ratio)}</text>']
    return "\n".join([*parts, "</svg>\n"])
