"""Kaplan-Meier curves as cumulative incidence, with censoring marks and the numbers at risk."""

import math
import textwrap
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from mercury.ranking.analysis.statistics import SurvivalStep
from mercury.ranking.figures.svg import WIDTH, Canvas, capitalize_first

if TYPE_CHECKING:
    from mercury.ranking.analysis.comparison import Comparison

_LEFT, _RIGHT, _TOP, _BOTTOM = 220, WIDTH - 24, 16, 296
_ROW_HEIGHT, _LINE_HEIGHT, _LABEL_CHARACTERS = 20, 14, 23
_MAX_INTERVALS = 8
_TICK_HOURS = (0.1, 0.25, 0.5, 1, 2, 3, 6, 12, 24)
# Okabe and Ito's colours, which readers with any colour vision tell apart; dashes serve in print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
_DASHES = ("none", "7 3", "2 2", "10 3 2 3", "4 4", "12 4", "2 5")


def render_survival_svg(comparison: Comparison) -> str:
    assert comparison.outcome
    groups, outcome = comparison.groups, comparison.outcome.name
    canvas = Canvas(f"Kaplan-Meier estimate of time to {outcome}", " ".join(comparison.notes))
    ticks = _choose_ticks(max(group.survival[-1].hours for group in groups if group.survival))

    def get_x(hours: float) -> float:
        return round(_LEFT + hours / ticks[-1] * (_RIGHT - _LEFT), 1)

    canvas.draw_path(f"M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}")
    for percent in range(0, 101, 20):
        y = _get_y(1 - percent / 100)
        canvas.draw_path(f"M{_LEFT} {y}h-5")
        canvas.draw_text(_LEFT - 9, y + 4, str(percent), "end", font_size=12)
    for tick in ticks:
        canvas.draw_path(f"M{get_x(tick)} {_BOTTOM}v5")
        canvas.draw_text(get_x(tick), _BOTTOM + 19, f"{tick:g}", "middle", font_size=12)
    canvas.draw_text((_LEFT + _RIGHT) // 2, _BOTTOM + 39, "Hours of EEG recording", "middle")
    title_lines = textwrap.wrap(f"Cumulative incidence of {outcome} (%)", 44, max_lines=4)
    for index, line in enumerate(reversed(title_lines)):
        position = f"translate({_LEFT - 44 - index * 16} {(_TOP + _BOTTOM) // 2}) rotate(-90)"
        canvas.draw_text(0, 0, line, "middle", transform=position)
    y = _BOTTOM + 62
    canvas.draw_text(10, y, f"{capitalize_first(comparison.row_noun)} at risk", font_weight="bold")
    for index, group in enumerate(groups):
        is_reference = group is groups[-1]
        colour, dashes = ("black", "none") if is_reference else (_COLOURS[index], _DASHES[index])
        style = {"stroke_dasharray": dashes, "stroke_width": 1.2 if is_reference else 2}
        _draw_curve(canvas, group.survival, get_x, colour, style)
        y += _ROW_HEIGHT
        canvas.draw_path(f"M10 {y - 4}h28", colour, **style)
        for tick in ticks:
            at_risk = next((step.at_risk for step in group.survival if step.hours >= tick), 0)
            canvas.draw_text(get_x(tick), y, f"{at_risk:,}", "middle", font_size=12)
        for line in textwrap.wrap(capitalize_first(group.name), _LABEL_CHARACTERS):
            canvas.draw_text(44, y, line, font_size=12)
            y += _LINE_HEIGHT
        y -= _LINE_HEIGHT
    return canvas.render_svg(y + 14)


def _get_y(survival: float) -> float:
    return round(_TOP + survival * (_BOTTOM - _TOP), 1)


def _choose_ticks(max_hours: float) -> list[float]:
    whole_days = 24 * math.ceil(max_hours / 24 / _MAX_INTERVALS)
    step = next((each for each in _TICK_HOURS if max_hours <= each * _MAX_INTERVALS), whole_days)
    return [round(index * step, 2) for index in range(max(math.ceil(max_hours / step), 1) + 1)]


def _draw_curve(
    canvas: Canvas,
    steps: list[SurvivalStep],
    get_x: Callable[[float], float],
    colour: str,
    style: Mapping[str, object],
) -> None:
    points = [(get_x(step.hours), _get_y(step.survival.value or 0), step) for step in steps]
    segments = "".join(f"H{x}V{y}" for x, y, step in points if step.events or step is steps[-1])
    canvas.draw_path(f"M{_LEFT} {_BOTTOM}{segments}", colour, **style)
    if marks := dict.fromkeys(f"M{x} {y - 4:.1f}v8" for x, y, step in points if step.censored):
        canvas.draw_path("".join(marks), colour)
