"""The timeline of rollouts as SVG: a row for each node, all on one axis."""

from collections.abc import Mapping, Sequence
from html import escape

from .report import seconds

# A node's turn is four moments, with one of these spans between each two.
SPANS = (
    ("cordon to reboot request", "#0072b2"),
    ("shutdown and boot", "#999999"),
    ("agent start to uncordon", "#e69f00"),
)
_WIDTH, _LEFT, _RIGHT, _ROW = 860, 70, 30, 16


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{style and " " + style}>{escape(text)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def timeline(rollouts: Mapping[str, Sequence[Sequence[float]]]) -> str:
    longest = max(turns[-1][-1] - turns[0][0] for turns in rollouts.values())
    scale = (_WIDTH - _LEFT - _RIGHT) / longest
    marks = []
    for place, (label, colour) in enumerate(SPANS):
        marks.append(_box(_LEFT + place * 220, 12, 12, 12, colour))
        marks.append(_text(_LEFT + place * 220 + 18, 22, label))

    top = y = 40
    for name, turns in rollouts.items():
        start = turns[0][0]
        title = f"{name}: {len(turns)} nodes in {seconds(turns[-1][-1] - start)}"
        marks.append(_text(_LEFT + 4, y + 14, title, 'font-weight="bold"'))
        y += 22
        for number, moments in enumerate(turns, start=1):
            marks.append(_text(_LEFT - 8, y + 10, f"node {number}", 'text-anchor="end"'))
            for (_, colour), begin, end in zip(SPANS, moments[:-1], moments[1:], strict=True):
                marks.append(
                    _box(_LEFT + (begin - start) * scale, y, (end - begin) * scale, 12, colour)
                )
            y += _ROW
        y += 8

    step = next(s for s in (1, 2, 5, 10, 30, 60, 120, 600, 3600) if longest / s <= 10)
    grid = []
    for tick in range(0, int(longest) + 1, step):
        grid.append(_box(_LEFT + tick * scale, top, 1, y - top, "#e5e5e5"))
        grid.append(_text(_LEFT + tick * scale, y + 14, f"{tick} s", 'text-anchor="middle"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 24}" '
            'font-family="sans-serif" font-size="12" fill="#222222">',
            _box(0, 0, _WIDTH, y + 24, "#ffffff"),
            *grid,
            *marks,
            "</svg>\n",
        ]
    )
