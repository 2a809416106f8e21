"""What the calls return: the command's JSON keys as attributes."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._plot import draw

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _plain(value: Any) -> Any:
    """`value` as JSON would carry it."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in (value.tolist() if isinstance(value, np.ndarray) else value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray) and (value.size > 4 or value.ndim > 1):
        return f"<{'×'.join(map(str, value.shape))} {value.dtype}>"
    if isinstance(value, list | np.ndarray):
        return f"<{len(value)} items>" if len(value) > 4 else f"[{', '.join(map(brief, value))}]"
    return repr(value)


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [
        list(headings),
        *([cell if isinstance(cell, str) else brief(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join([title, *("  ".join(map(str.rjust, row, widths)) for row in cells)])


class Result:
    """Named values, which pickle and compare by value."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._keys = tuple(fields)
        vars(self).update(fields)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints under `--json`, where an infinite value is `None`."""
        return {key: _plain(getattr(self, key)) for key in self._keys}

    def to_json(self) -> str:
        """`to_dict()` as JSON text."""
        return json.dumps(self.to_dict())

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if type(other) is type(self) else NotImplemented

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{key}={brief(getattr(self, key))}' for key in self._keys)})"
        )


class Drawn(Result):
    """A result that has a figure."""

    def __init__(self, fields: dict[str, Any], figure: dict[str, Any] | None = None) -> None:
        super().__init__(fields)
        self._figure = figure

    def _make_figure(self) -> dict[str, Any]:
        """The figure of a result that leaves it until it is wanted."""
        raise NotImplementedError

    def plot(
        self, ax: Axes | Iterable[Axes] | None = None, *, label: str | None = None, **style: Any
    ) -> Axes:
        """Draw the figure of `--plot`, one panel on each of the axes given, and return the first axes.

        To set several results on one axis, give each a `label`, which goes before its curves' names, and a
        `style` of matplotlib's, such as `color="C1"`.
        """
        self._figure = self._figure or self._make_figure()
        return draw(self._figure, ax, label, style)
