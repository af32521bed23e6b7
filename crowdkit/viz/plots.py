"""Charts, returned as RGB arrays."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crowdkit.io.names import printable


def plot_counts(predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Predicted against true count, one dot per image."""
    figure = Figure(figsize=(5, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    limits = (0, 1.05 * max(predicted.max(), true.max(), 1))
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    axes.scatter(true, predicted, s=14, alpha=0.7, clip_on=False)
    axes.set(xlim=limits, ylim=limits, xlabel="True count", ylabel="Predicted count", aspect="equal")
    axes.set_title(f"{len(true)} images, MAE {abs(predicted - true).mean():.1f}")
    return render(figure)


def plot_over_time(
    seconds: Sequence[float], total: Sequence[float], zones: Mapping[str, Sequence[float]], label: str
) -> np.ndarray:
    """The count in each sampled frame of a video, and in each of its named zones."""
    figure = Figure(figsize=(9, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    if seconds[-1] > 3 * 3600:
        unit, length = "Hours", 3600
    elif seconds[-1] > 300:
        unit, length = "Minutes", 60
    else:
        unit, length = "Seconds", 1
    times, marker = np.divide(seconds, length), "." if len(seconds) <= 100 else ""
    lines = axes.plot(times, total, color="black", marker=marker)
    for counts in zones.values():
        lines += axes.plot(times, counts, marker=marker)
    axes.set(xlabel=unit, ylabel=label, ylim=(0, 1.08 * max(1, max(total))))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(alpha=0.3)
    if zones:
        names = ["whole frame", *map(_literal, zones)]
        figure.legend(lines, names, loc="outside right upper", frameon=False)
    return render(figure)


def plot_cmc(curves: dict[str, np.ndarray]) -> np.ndarray:
    """For each named curve, the share of queries with a true match among the first k images."""
    figure = Figure(figsize=(6, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(np.arange(1, len(curve) + 1), curve, marker=".", label=name, clip_on=False)
    axes.set(xlabel="Rank", ylabel="Share of queries found", xticks=[1, 5, 10, 15, 20], title="CMC")
    axes.set_ylim(top=1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return render(figure)


def plot_curves(curves: dict[str, list[dict[int, float]]], label: str) -> np.ndarray:
    """Values by step. The curves under one name share a colour."""
    figure = Figure(figsize=(9, 4.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    for index, (name, runs) in enumerate(curves.items()):
        style = {"color": f"C{index}", "linestyle": ["-", "--", ":"][index // 10 % 3], "marker": "."}
        for number, curve in enumerate(runs):
            shown = _literal(name) if number == 0 else None
            axes.plot(list(curve), list(curve.values()), label=shown, **style)  # type: ignore[arg-type]
    axes.set(xlabel="Step", ylabel=label)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize="small", frameon=False)
    return render(figure)


def render(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():  # a letter that the font lacks shows as a box
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _literal(text: str) -> str:
    return printable(text).replace("$", r"\$")  # dollars would start a formula
