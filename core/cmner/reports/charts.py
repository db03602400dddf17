"""SVG charts. Names run along the left, where long and Chinese ones fit; the browser's fonts draw them."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from markupsafe import Markup

from cmner.reports.resampling import Interval
from cmner.reports.table import one_line

WIDTH = 900
FONT = 13
ROW = 24
MAX_NAME = 300
INK, GREY, GRID = "#1f2933", "#7b8794", "#e4e7eb"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, GREEN, RED = "#0072b2", "#009e73", "#d55e00"
COLOURS = BLUE, "#e69f00", GREEN, "#cc79a7", "#56b4e9", RED


@dataclass(frozen=True)
class Chart:
    title: str
    #: Empty where there is nothing to draw.
    svg: Markup


def intervals(title: str, rows: Sequence[tuple[str, Interval, str]], *, gains: bool = False) -> Chart:
    """A point and its interval for each name, in the colour given. Gains are drawn against zero."""
    if not rows:
        return Chart(title, Markup())
    ends = [100 * end for _, each, _ in rows for end in (each.low, each.value, each.high)] + [0.0] * gains
    plot = _Plot(_margin(name for name, _, _ in rows), 170, 6)
    bottom = plot.top + ROW * len(rows)
    x = plot.axis(min(ends), max(ends), bottom)
    if gains:
        plot.add("line", x1=x(0), x2=x(0), y1=plot.top, y2=bottom, stroke=INK)
    for index, (name, each, colour) in enumerate(rows):
        y = plot.top + ROW * (index + 0.5)
        value, low, high = 100 * each.value, 100 * each.low, 100 * each.high
        plot.name(name, y)
        plot.add("line", x1=x(low), x2=x(high), y1=y, y2=y, stroke=colour, stroke_width=2.5, stroke_linecap="round")
        plot.add("circle", cx=x(value), cy=y, r=4.5, fill=colour)
        form = "+z.2f" if gains else ".2f"
        plot.text(f"{value:{form}}  ({low:{form}} to {high:{form}})", WIDTH - 2, y, "end")
    return plot.chart(title, bottom + 24)


def bars(title: str, series: Sequence[tuple[str, Mapping[str, float | None]]]) -> Chart:
    """Fractions as percentages: a group of bars for each key, a bar for each series."""
    names = list(series[0][1])
    if not names:
        return Chart(title, Markup())
    plot = _Plot(_margin(names), 50, 6)
    if len(series) > 1:
        plot.legend(name for name, _ in series)
    thickness = 16 if len(series) == 1 else 13
    step = thickness * len(series) + 12
    bottom = plot.top + step * len(names)
    x = plot.axis(0, 100, bottom)
    for index, name in enumerate(names):
        plot.name(name, plot.top + step * (index + 0.5))
        for position, ((_, values), colour) in enumerate(zip(series, cycle(COLOURS))):
            if (value := values[name]) is not None:
                y, end = plot.top + step * index + 6 + thickness * position, x(100 * value)
                plot.add("rect", x=x(0), y=y, width=end - x(0), height=thickness - 2, fill=colour)
                plot.text(f"{100 * value:.1f}", end + 5, y + thickness / 2 - 1, size=11)
    return plot.chart(title, bottom + 24)


def stacks(title: str, parts: Sequence[str], rows: Sequence[tuple[str, Sequence[int]]]) -> Chart:
    """Counts laid end to end, a bar for each name."""
    longest = max((sum(counts) for _, counts in rows), default=0)
    if not longest:
        return Chart(title, Markup())
    plot = _Plot(_margin(name for name, _ in rows), 60, 6)
    plot.legend(parts)
    bottom = plot.top + ROW * len(rows)
    x = plot.axis(0, longest, bottom, least_step=1)
    for index, (name, counts) in enumerate(rows):
        y, done = plot.top + ROW * (index + 0.5), 0
        plot.name(name, y)
        for part, count, colour in zip(parts, counts, COLOURS, strict=False):
            hint = _element("title", f"{part}: {count:,}")
            plot.add("rect", hint, x=x(done), y=y - 8, width=x(done + count) - x(done), height=16, fill=colour)
            done += count
        plot.text(f"{done:,}", x(done) + 5, y, size=11)
    return plot.chart(title, bottom + 24)


def lines(title: str, curves: Sequence[tuple[str, Sequence[tuple[float, float]]]]) -> Chart:
    """Fractions as percentages, over whole steps."""
    if not curves:
        return Chart(title, Markup())
    steps, values = zip(*(point for _, points in curves for point in points), strict=True)
    plot = _Plot(44, 20, 6)
    plot.legend(name for name, _ in curves)
    bottom = plot.top + 280
    x = plot.axis(0, max(steps), bottom, least_step=1)
    ticks = _ticks(100 * min(values), 100 * max(values))
    y = _scale(ticks, bottom, plot.top)
    for tick in ticks:
        plot.add("line", x1=plot.left, x2=WIDTH - plot.right, y1=y(tick), y2=y(tick), stroke=GRID)
        plot.text(f"{tick:g}", plot.left - 8, y(tick), "end", 11, GREY)
    for (name, points), colour in zip(curves, cycle(COLOURS)):
        path = " ".join(f"{x(step):.1f},{y(100 * value):.1f}" for step, value in points)
        plot.add("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
        for step, value in points:
            hint = _element("title", f"{name}, {step:g}: {100 * value:.2f}")
            plot.add("circle", hint, cx=x(step), cy=y(100 * value), r=3, fill=colour)
    return plot.chart(title, bottom + 24)


class _Plot:
    """Collects shapes within the margins given."""

    def __init__(self, left: float, right: float, top: float) -> None:
        self.left, self.right, self.top = left, right, top
        self._shapes: list[Markup] = []

    def add(self, tag: str, content: str = "", **attributes: object) -> None:
        self._shapes.append(_element(tag, content, **attributes))

    def text(self, text: str, x: float, y: float, anchor: str = "start", size: int = FONT, fill: str = INK) -> None:
        shown = _fit(text)
        content = text if shown == text else _element("title", text) + shown
        self.add("text", content, x=x, y=y, dy="0.35em", text_anchor=anchor, font_size=size, fill=fill)

    def name(self, text: str, y: float) -> None:
        self.text(text, self.left - 12, y, "end")

    def legend(self, names: Iterable[str]) -> None:
        """Takes its room from the top of the plot."""
        x = self.left
        for name, colour in zip(names, cycle(COLOURS)):
            width = 18 + _width(_fit(name))
            if x + width > WIDTH:
                x, self.top = self.left, self.top + 20
            self.add("rect", x=x, y=self.top, width=12, height=12, rx=2, fill=colour)
            self.text(name, x + 18, self.top + 6)
            x += width + 16
        self.top += 28

    def axis(self, low: float, high: float, bottom: float, least_step: float = 0.01) -> Callable[[float], float]:
        """Draws the horizontal axis and its grid, and gives the position of a value on it."""
        ticks = _ticks(low, high, least_step)
        x = _scale(ticks, self.left, WIDTH - self.right)
        for tick in ticks:
            self.add("line", x1=x(tick), x2=x(tick), y1=self.top, y2=bottom, stroke=GRID)
            self.text(f"{tick:,.10g}", x(tick), bottom + 12, "middle", 11, GREY)
        return x

    def chart(self, title: str, height: float) -> Chart:
        shapes = Markup("\n").join(self._shapes)
        return Chart(title, _element("svg", shapes, viewBox=f"0 0 {WIDTH} {height:g}", role="img", aria_label=title))


def _element(tag: str, content: str = "", **attributes: object) -> Markup:
    """The one place where text enters a chart, escaped."""
    pairs = [
        Markup(' {}="{}"').format(name.replace("_", "-"), f"{value:.1f}" if isinstance(value, float) else value)
        for name, value in attributes.items()
    ]
    return Markup("<{0}{1}>{2}</{0}>").format(tag, Markup().join(pairs), content)


def _ticks(low: float, high: float, least_step: float = 0.01) -> list[float]:
    """Round numbers that enclose the range."""
    rough = max((high - low) / 8, least_step)
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10.0 ** math.floor(math.log10(rough))) >= rough)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if first == last:  # a single value: widen towards zero, as no score is above 100
        first, last = (first - 1, last) if first > 0 else (first, last + 1)
    return [index * step for index in range(first, last + 1)]


def _scale(ticks: list[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (end - start) * (value - ticks[0]) / (ticks[-1] - ticks[0])


def _width(text: str) -> float:
    """An estimate, as the font is the reader's."""
    return FONT * sum(1 if unicodedata.east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.56 for c in text)


def _fit(text: str) -> str:
    """Cuts a long name in the middle, as similar names often differ at the end."""
    text = one_line(text)
    if _width(text) <= MAX_NAME:
        return text
    shortened = (f"{text[:kept]}…{text[-kept:]}" for kept in range(min(len(text) // 2, MAX_NAME // FONT), 0, -1))
    return next(each for each in shortened if _width(each) <= MAX_NAME)


def _margin(names: Iterable[str]) -> float:
    return 20 + max(_width(_fit(name)) for name in names)
