"""Draws how many times faster Ferrolake was, as SVG."""

from collections.abc import Sequence
from math import log2

from benchmarks.report import Comparison

_ROW, _LEFT, _DOUBLING, _WIDTH = 18, 200, 90, 720


def draw(comparisons: Sequence[Comparison]) -> str:
    """On a logarithmic scale, so that a workload on which we are slower points to the left."""
    height = _ROW * (len(comparisons) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" font-family="sans-serif"'
        ' font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{_LEFT}" y="14" font-weight="bold">Times as fast as delta-spark (logarithmic)</text>',
    ]
    for row, comparison in enumerate(comparisons, start=1):
        top, length = row * _ROW + 6, round(log2(comparison.ratio) * _DOUBLING)
        parts.append(
            f'<text x="8" y="{top + 11}">{comparison.workload}</text>'
            f'<path d="M{_LEFT} {top}h{length}v13H{_LEFT}z" fill="#b7410e"/>'
            f'<text x="{_LEFT + max(length, 0) + 5}" y="{top + 11}">{comparison.ratio:.1f}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])
