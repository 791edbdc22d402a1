"""A cohort's attrition as a flow diagram."""

import textwrap
from collections.abc import Sequence

from mercury.query.criteria import Age, Criterion, Dates, Field, Sex
from mercury.ranking.explain.attrition import Stage
from mercury.ranking.figures.svg import Canvas, capitalize_first
from mercury.ranking.result import SearchResult

_LINE_HEIGHT, _PADDING, _GAP = 17, 10, 14
_STAGE_LEFT, _STAGE_WIDTH = 10, 360
_LOST_LEFT, _LOST_WIDTH = 420, 290
_AXIS = _STAGE_LEFT + _STAGE_WIDTH // 2
_CHARACTERS_PER_LINE = 44
_FINDING_REASONS = {
    "unmentioned": "Not mentioned",
    "not tested": "Not tested",
    "absent": "Stated to be absent",
    "other value": "Another value stated",
    "not met": "Criteria not met",
    "outside the window": "Outside the time window",
    "too few EEGs": "On too few EEGs",
    "time unknown": "Timing unknown",
    "possible": "Only possible",
    "present": "Finding present",
}
# By the kind of a condition on the report: the reasons for `unmentioned` and for `other value`.
_REPORT_REASONS: dict[type, tuple[str, str]] = {
    Age: ("Age unknown", "Outside the age range"),
    Sex: ("Sex unknown", "Other sex"),
    Dates: ("Date unknown", "Outside the date range"),
    Field: ("Value not recorded", "Another value recorded"),
}


def render_attrition_svg(cohort: SearchResult) -> str:
    canvas = Canvas("Patients left after each criterion", cohort.criteria.question)
    [start, *stages] = cohort.study.attrition
    top = _draw_stage(canvas, _GAP, start.wording, start)
    for criterion, stage in zip(cohort.criteria.criteria, stages, strict=True):
        heading = [f"Excluded (n = {sum(stage.lost.values()):,})"]
        reasons = _get_reasons(criterion)
        lost = [f"{reasons[status]} (n = {count:,})" for status, count in stage.lost.items()]
        end = _draw_box(canvas, _LOST_LEFT, _LOST_WIDTH, top + _GAP, heading, lost) + _GAP
        middle = (top + end) // 2
        canvas.draw_path(f"M{_AXIS} {top}V{end}M{_AXIS} {middle}H{_LOST_LEFT}")
        canvas.add_element("path", d=f"M{_LOST_LEFT} {middle}l-8 -4v8zM{_AXIS} {end}l-4 -8h8z")
        top = _draw_stage(canvas, end, _format_title(criterion, stage.wording), stage)
    footer = f"{cohort.criteria.scope.capitalize()} scope. Index version {cohort.index_version}."
    canvas.draw_text(_STAGE_LEFT, top + 22, footer, font_size=10, fill="#555")
    return canvas.render_svg(top + 34)


def _format_title(criterion: Criterion, wording: str) -> str:
    """An inclusion is its bare wording, because "With" does not fit "female" or an age."""
    if not criterion.exclude:
        return wording
    is_finding = _get_reasons(criterion) is _FINDING_REASONS
    return f"Without {wording}" if is_finding else f"Excluding: {wording}"


def _get_reasons(criterion: Criterion) -> dict[str, str]:
    kinds = {type(condition) for condition in criterion.any_of}
    if not kinds <= _REPORT_REASONS.keys():
        return _FINDING_REASONS
    unknown, other = _REPORT_REASONS[kinds.pop() if len(kinds) == 1 else Field]
    return _FINDING_REASONS | {
        "unmentioned": unknown,
        "other value": other,
        "present": "Met the exclusion",
    }


def _draw_stage(canvas: Canvas, top: int, title: str, stage: Stage) -> int:
    patients, reports = (
        f"{count:,} {noun}{'s' * (count != 1)}"
        for count, noun in ((stage.patients, "patient"), (stage.reports, "report"))
    )
    heading = textwrap.wrap(capitalize_first(title), _CHARACTERS_PER_LINE)
    return _draw_box(canvas, _STAGE_LEFT, _STAGE_WIDTH, top, heading, [f"{patients} ({reports})"])


def _draw_box(
    canvas: Canvas, left: int, width: int, top: int, heading: Sequence[str], body: Sequence[str]
) -> int:
    """Draw a box of centred lines, and return the y coordinate of its bottom edge."""
    lines = [*heading, *body]
    height = len(lines) * _LINE_HEIGHT + 2 * _PADDING
    canvas.add_element(
        "rect", x=left, y=top, width=width, height=height, fill="white", stroke="black"
    )
    for index, line in enumerate(lines):
        y = top + _PADDING + (index + 1) * _LINE_HEIGHT - 4
        weight = "bold" if index < len(heading) else "normal"
        canvas.draw_text(left + width // 2, y, line, "middle", font_weight=weight)
    return top + height
