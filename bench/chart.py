"""Rows as panels of dots in one SVG. Its colours are mid-tones, so that it reads on light and dark pages."""

import math
from html import escape

from bench.table import OURS, Row

INK, ACCENT, MUTED = "#767d87", "#2f81f7", "#8b949e"
PANEL_WIDTH, NAME_WIDTH, AXIS_WIDTH, LINE, HEADING, COLUMNS = 440, 112, 230, 22, 56, 2


def text(x: float, y: float, words: str, ours: bool = False, attributes: str = "") -> str:
    style = f'fill="{ACCENT}" font-weight="600"' if ours else f'fill="{INK}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style} {attributes}>{escape(words)}</text>'


def panel(row: Row) -> list[str]:
    """The figures span powers of ten, so each is a dot on a logarithmic axis, where a bar would mislead."""
    values = {tool: value for tool, value in row.values.items() if value > 0}
    least = math.floor(math.log10(min(values.values())))
    most = math.floor(math.log10(max(values.values()))) + 1

    def x_of(value: float) -> float:
        return NAME_WIDTH + AXIS_WIDTH * (math.log10(value) - least) / (most - least)

    bottom = 30 + LINE * len(values)
    parts = [text(4, 16, row.panel, attributes='font-size="14" font-weight="600"')]
    for power in range(least, most + 1):
        x, label = x_of(10**power), f"{10**power:g}" if power < 3 else f"{10 ** (power - 3):,}k"
        parts.append(f'<path d="M{x:.0f} 28V{bottom}" stroke="{MUTED}" stroke-opacity="0.3"/>')
        parts.append(text(x, bottom + 14, label, attributes='font-size="11" text-anchor="middle"'))
    for index, (tool, value) in enumerate(values.items()):
        x, y, ours = x_of(value), 40 + LINE * index, tool == OURS
        parts += [
            text(NAME_WIDTH - 12, y + 4, tool, ours, 'text-anchor="end"'),
            f'<circle cx="{x:.1f}" cy="{y}" r="5.5" fill="{ACCENT if ours else MUTED}"/>',
            text(x + 10, y + 4, row.amount(value), ours),
        ]
    return parts


def draw(rows: list[Row]) -> str:
    panel_height = HEADING + 12 + LINE * max(len(row.values) for row in rows)
    width, height = PANEL_WIDTH * min(COLUMNS, len(rows)), panel_height * math.ceil(len(rows) / COLUMNS)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" font-family="system-ui, sans-serif" font-size="13">',
        "<title>inferometer beside other load generators, on one core and on logarithmic axes</title>",
    ]
    for index, row in enumerate(rows):
        x, y = index % COLUMNS * PANEL_WIDTH, index // COLUMNS * panel_height
        parts += [f'<g transform="translate({x} {y})">', *panel(row), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
