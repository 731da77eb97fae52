"""Panels of dots in SVG. Their colours are mid-tones, so that they read on light and dark pages."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from bench.table import OURS, Row

INK, ACCENT, MUTED = "#767d87", "#2f81f7", "#8b949e"
PANEL_WIDTH, NAME_WIDTH, AXIS_WIDTH, LINE, HEADING, COLUMNS = 440, 112, 230, 22, 56, 2


def text(x: float, y: float, words: str, ours: bool = False, attributes: str = "") -> str:
    style = f'fill="{ACCENT}" font-weight="600"' if ours else f'fill="{INK}"'
    return f'<text x="{x:.0f}" y="{y:.0f}" {style} {attributes}>{escape(words)}</text>'


def svg(width: int, height: int, title: str, parts: list[str]) -> str:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" role="img" font-family="system-ui, sans-serif" font-size="13">'
    )
    return "\n".join([opening, f"<title>{title}</title>", *parts, "</svg>\n"])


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
    parts = []
    for index, row in enumerate(rows):
        x, y = index % COLUMNS * PANEL_WIDTH, index // COLUMNS * panel_height
        parts += [f'<g transform="translate({x} {y})">', *panel(row), "</g>"]
    return svg(
        width, height, "inferometer beside other load generators, on one core and on logarithmic axes", parts
    )


def scatter(heading: str, pairs: Sequence[tuple[float, float]]) -> list[str]:
    """Pairs of measured and predicted milliseconds, on logarithmic axes."""
    left, top, side = 62, 30, 340
    logs = [math.log10(value) for pair in pairs for value in pair]
    least, most = min(logs) - 0.1, max(logs) + 0.1

    def along(value: float) -> float:
        return side * (math.log10(value) - least) / (most - least)

    parts = [text(left, 16, heading, attributes='font-size="14" font-weight="600"')]
    steps = (1, 3) if most - least < 3 else (1,)
    for tick in (step * 10**power for power in range(math.ceil(most)) for step in steps):
        if 0 <= (at := along(tick)) <= side:
            x, y = left + at, top + side - at
            lines = f"M{x:.0f} {top}v{side}M{left} {y:.0f}h{side}"
            parts += [
                f'<path d="{lines}" stroke="{MUTED}" stroke-opacity="0.3"/>',
                text(x, top + side + 15, f"{tick:,}", attributes='font-size="11" text-anchor="middle"'),
                text(left - 5, y + 4, f"{tick:,}", attributes='font-size="11" text-anchor="end"'),
            ]
    dots = "".join(f"M{left + along(x):.1f} {top + side - along(y):.1f}h0" for x, y in pairs)
    return [
        *parts,
        f'<path d="M{left} {top + side}l{side} -{side}" stroke="{INK}"/>',
        f'<path d="{dots}" stroke="{ACCENT}" stroke-width="4" stroke-linecap="round" stroke-opacity="0.7"/>',
        text(left + side / 2, top + side + 34, "Measured, ms", attributes='text-anchor="middle"'),
        text(-top - side / 2, 12, "Predicted, ms", attributes='text-anchor="middle" transform="rotate(-90)"'),
    ]


def draw_predictions(panels: Mapping[str, Sequence[tuple[float, float]]]) -> str:
    parts = []
    for index, (heading, pairs) in enumerate(panels.items()):
        parts += [f'<g transform="translate({index * PANEL_WIDTH} 0)">', *scatter(heading, pairs), "</g>"]
    return svg(
        PANEL_WIDTH * len(panels), 412, "Predicted against measured latency, for points held out", parts
    )
