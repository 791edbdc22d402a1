"""Criteria as a question that parses back to the same criteria."""

from collections.abc import Callable

from mercury.errors import MercuryError
from mercury.query.criteria import Age, Condition, Criteria, Criterion, Field, Finding, Group
from mercury.query.lexing.notation import format_notation
from mercury.query.wording import (
    describe_bounds,
    describe_condition,
    describe_order,
    format_number,
    list_timings,
)

_Parse = Callable[[str], Criteria]


def format_question(criteria: Criteria, parse: _Parse) -> str:
    """A condition is written as users are shown it, unless `parse` would read that otherwise.

    Such a finding is written in the exact notation, and such a named group by its members.
    """
    return "; ".join(_format_criterion(c, parse, is_nested=False) for c in criteria.criteria)


def _format_criterion(criterion: Criterion, parse: _Parse, is_nested: bool) -> str:
    is_compound = len(criterion.any_of) > 1 or criterion.has_timing
    texts = [_format_condition(c, parse, is_nested or is_compound) for c in criterion.any_of]
    text = " or ".join(map(_add_brackets, texts)) if len(texts) > 1 else texts[0]
    if criterion.has_timing:
        parts = [_add_brackets(text), *list_timings(criterion)]
        if relation := criterion.relation:
            parts.append(f"{describe_order(relation)} criterion {relation.other + 1}")
            if relation.same_report is not None:
                parts.append("in the same EEG" if relation.same_report else "in separate EEGs")
        text = " ".join(parts)
    if criterion.exclude:
        text = f"{'explicitly ' * criterion.stated_absent}not ({text})"
    return f"{criterion.points} points for ({text})" if criterion.points > 1 else text


def _add_brackets(text: str) -> str:
    return text if text[0] == "[" and text.index("]") == len(text) - 1 else f"({text})"


def _format_condition(condition: Condition, parse: _Parse, is_nested: bool) -> str:
    text = describe_condition(condition)
    match condition:
        case Finding():
            # Beside an EEG, an event or free words that state no context are recorded ones.
            is_stable = not is_nested or _is_read_as(f"{text} in the first EEG", condition, parse)
            is_readable = is_stable and _is_read_as(text, condition, parse)
            return text if is_readable else format_notation(condition)
        case Group() if not (condition.name and _is_read_as(text, condition, parse)):
            members = [_format_criterion(c, parse, is_nested=True) for c in condition.criteria]
            listed = f"({members[0]})" if len(members) == 1 else "; ".join(members)
            return (
                f"{describe_bounds(condition)} of ({listed})"
                + " in the same EEG" * condition.same_report
            )
        case Age(at_least, less_than) if not _is_read_as(text, condition, parse):
            bounds = {"at least": at_least, "under": less_than}
            ages = [f"{word} {format_number(n)}" for word, n in bounds.items() if n is not None]
            return f"patients aged {' and '.join(ages)}"
        case Field(column, str(equals)):
            return f'{column} is "{equals}"'
    return text


def _is_read_as(text: str, condition: Condition, parse: _Parse) -> bool:
    try:
        criteria = parse(text).criteria
    except MercuryError:
        return False
    return [(c.any_of, c.exclude) for c in criteria] == [([condition], False)]
