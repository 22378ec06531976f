"""A horizontal bar chart as SVG."""

from collections.abc import Callable, Mapping
from html import escape

_WIDTH, _LABELS, _LONGEST_BAR, _LINE = 760, 190, 490, 19


def bar_chart(
    title: str,
    groups: Mapping[str, Mapping[str, float]],
    highlighted: str,
    show: Callable[[float], str],
) -> str:
    """All groups share one scale, and each lists its longest bar first."""
    scale = _LONGEST_BAR / max(value for bars in groups.values() for value in bars.values())
    y = 28
    parts = [_text(16, y, title, 'font-size="16" font-weight="bold"')]
    for heading, bars in groups.items():
        y += _LINE + 12
        parts.append(_text(16, y, heading, 'font-weight="bold"'))
        for label, value in sorted(bars.items(), key=lambda bar: -bar[1]):
            y += _LINE
            length, colour = value * scale, "#0b6bcb" if label == highlighted else "#aab2bd"
            box = f'x="{_LABELS}" y="{y - 11}" width="{length:.1f}" height="14"'
            parts += [
                _text(_LABELS - 8, y, label, 'text-anchor="end"'),
                f'<rect {box} fill="{colour}"/>',
                _text(_LABELS + length + 6, y, show(value)),
            ]
    size = f'width="{_WIDTH}" height="{y + 20}"'
    font = 'font-family="sans-serif" font-size="12" fill="#1f2328"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>", ""])


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'
