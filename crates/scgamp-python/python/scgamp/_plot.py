"""Draws the library's figures on matplotlib axes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = {"Solid": "-", "Dashed": "--", None: "none"}
_MARKERS = {"Circle": "o", "Square": "s", "Triangle": "^", "Diamond": "D", None: "o"}
_RAMPS = {"Sequential": "viridis", "Diverging": "RdBu_r", "Blues": "Blues", "Grey": "gray"}
_GREY = "0.35"


def all_axes(ax: Axes | Iterable[Axes] | None, panels: int = 1, columns: int = 1) -> list[Axes]:
    """The axes that were given, or those of a new figure."""
    if ax is not None:
        return list(np.ravel(np.array(ax, dtype=object)))
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    rows = -(-panels // columns)
    figure = pyplot.figure(figsize=(1.5 + 4.5 * columns, 4 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]


def draw(
    figure: dict[str, Any], ax: Axes | Iterable[Axes] | None, label: str | None, style: dict[str, Any]
) -> Axes:
    axes = all_axes(ax, len(figure["panels"]), figure["columns"])
    for target, panel in zip(axes, figure["panels"], strict=False):
        _draw_panel(target, panel, label, style)
    return axes[0]


def _text(text: str) -> str:
    """Subscripts and superscripts as mathtext."""
    return re.sub(r"([_^])\{([^}]*)\}", r"$\1\\mathrm{\2}$", text.replace("$", r"\$"))


def _draw_panel(ax: Axes, panel: dict[str, Any], label: str | None, style: dict[str, Any]) -> None:
    is_shared = ax.has_data()
    if panel["heatmap"]:
        _draw_heatmap(ax, panel["heatmap"], panel["is_picture"])
    for series in panel["series"]:
        _draw_series(ax, {**series, "name": f"{label}: {series['name']}"} if label else series, style)
    for note in panel["notes"]:
        _draw_note(ax, note["at"][0], note["at"][1], _text(note["label"]))
    for name, axis in zip("xy", panel["axes"], strict=True):
        ax.set(**{f"{name}label": _text(axis["label"])})
        if axis["log"]:
            ax.set(**{f"{name}scale": "log"})
        if is_shared:
            ax.autoscale(axis="x" if name == "x" else "y")
        elif np.isfinite(axis["range"]).all():
            ax.set(**{f"{name}lim": sorted(axis["range"], reverse=axis["reversed"])})
    if panel["title"]:
        ax.set_title(_text(panel["title"]))
    if any(series["listed"] for series in panel["series"]):
        ax.legend()


def _draw_series(ax: Axes, series: dict[str, Any], chosen: dict[str, Any]) -> None:
    points = series["points"]
    x, y = (np.array([point[name] for point in points]) for name in "xy")
    style: dict[str, Any] = {
        "label": _text(series["name"]) if series["listed"] else None,
        "color": series["colour"] and "#{:02x}{:02x}{:02x}".format(*series["colour"]),
        "linestyle": _DASHES[series["line"]],
        "marker": _MARKERS[series["marker"]] if series["marked"] else "none",
        "markersize": 3 if series["faint"] else 5,
        "markerfacecolor": "white" if series["hollow"] else None,
        "alpha": 0.35 if series["faint"] else None,
    }
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    style |= normalize_kwargs(chosen, Line2D)
    if points and points[0]["bar"]:
        ends = np.array([point["bar"] for point in points]).T
        ax.errorbar(x, y, yerr=abs(ends - y), capsize=2, **style)
    else:
        ax.plot(x, y, **style)


def _draw_note(ax: Axes, x: float | None, y: float | None, label: str) -> None:
    line: dict[str, Any] = {"color": _GREY, "linestyle": "--", "linewidth": 0.8}
    text: dict[str, Any] = {"xytext": (3, 3), "textcoords": "offset points"}
    if x is not None and y is not None:
        ax.plot(x, y, "o", color=_GREY)
        ax.annotate(label, (x, y), **text)
    elif x is not None:
        ax.axvline(x, **line)
        ax.annotate(label, (x, 0.1), xycoords=ax.get_xaxis_transform(), **text)
    elif y is not None:
        ax.axhline(y, **line)
        ax.annotate(label, (0.0, y), xycoords=ax.get_yaxis_transform(), **text)


def _draw_heatmap(ax: Axes, heatmap: dict[str, Any], is_picture: bool) -> None:
    (columns, rows), bar = heatmap["centres"], heatmap["bar"]
    low, high = (end if np.isfinite(end) else None for end in bar["range"])
    cells = ax.pcolormesh(
        np.linspace(columns[0], columns[1], heatmap["columns"]),
        np.linspace(rows[0], rows[1], heatmap["rows"]),
        np.reshape(heatmap["values"], (heatmap["rows"], heatmap["columns"])),
        cmap=_RAMPS[heatmap["ramp"]],
        vmin=low,
        vmax=high,
        rasterized=True,
    )
    if is_picture:
        ax.set_aspect("equal")
        ax.set_axis_off()
    else:
        ax.figure.colorbar(cells, ax=ax, label=_text(bar["label"]))
