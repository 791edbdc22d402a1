"""Applies the criteria editor's form submissions."""

import datetime
from contextlib import suppress

from mercury.errors import MercuryError
from mercury.query.criteria import Criteria, Criterion, Dates
from mercury.ranking.explain.warnings import describe_criteria
from mercury.ranking.index import Index
from mercury.web.services.editing.editors import CriterionEditor, is_reworded
from mercury.web.services.editing.fields import Form
from mercury.web.services.editing.rewording import replace_wording


def find_date_range(criteria: Criteria) -> tuple[int | None, Dates]:
    """Return the index (or None) and value of the criterion that the date fields edit."""
    for criterion_index, criterion in enumerate(criteria.criteria):
        dates = criterion.any_of[0]
        if isinstance(dates, Dates) and criterion == Criterion([dates]):
            return criterion_index, dates
    return None, Dates()


def copy_settings(index: Index, previous: Criteria, criteria: Criteria) -> bool:
    """Carry the scope, population and date range over to a new question's `criteria`.

    Dates that either question states itself are not carried. Return whether dates were added.
    """
    criteria.scope, criteria.population = previous.scope, previous.population
    dates = find_date_range(previous)[1]
    if dates == Dates() or find_date_range(criteria)[0] is not None:
        return False
    with suppress(MercuryError):  # criteria from the API may have no question
        if find_date_range(index.parse(previous.question))[1] == dates:
            return False
    _set_dates(criteria, dates)
    return True


def apply_edit(index: Index, criteria: Criteria, form: Form) -> Criteria:
    """Return an edited copy of `criteria`. It is validated when it is run."""
    criteria = Criteria.from_dict(criteria)
    match form.get("action", "").split(":"):
        case ["flip", position]:
            criterion = criteria.criteria[_parse_criterion_index(criteria, position)]
            criterion.exclude, criterion.stated_absent = not criterion.exclude, False
        case ["remove", position]:
            criteria.remove(_parse_criterion_index(criteria, position))
        case ["change", position]:
            _update_criterion(index, criteria, _parse_criterion_index(criteria, position), form)
        case ["add"]:
            _add_criteria(index, criteria, form.get("text", ""))
        case ["scope", "study" | "patient" as scope]:
            criteria.scope = "study" if scope == "study" else "patient"
        case ["dates"]:
            _set_dates(criteria, Dates(_parse_date(form, "first"), _parse_date(form, "last")))
        case ["any-date"]:
            _set_dates(criteria, Dates())
        case ["everyone"]:
            criteria.population = None
        case _:
            raise MercuryError("that is not a change that can be made; load the page again")
    criteria.ignored = list(dict.fromkeys(criteria.ignored))
    return criteria


def _parse_criterion_index(criteria: Criteria, text: str) -> int:
    if text not in map(str, range(len(criteria.criteria))):
        raise MercuryError("there is no such criterion; load the page again")
    return int(text)


def _parse_criteria(index: Index, criteria: Criteria, text: str) -> list[Criterion]:
    parsed = index.parse(text)
    criteria.ignored += parsed.ignored
    return parsed.criteria


def _add_criteria(index: Index, criteria: Criteria, text: str) -> None:
    added = _parse_criteria(index, criteria, text)
    for criterion in added:
        if criterion.relation:
            criterion.relation.other += len(criteria.criteria)
    criteria.criteria += added


def _update_criterion(index: Index, criteria: Criteria, position: int, form: Form) -> None:
    reading = describe_criteria(criteria, index.snapshot.lexicon)[position]
    editor = CriterionEditor(index, criteria.criteria[position], reading)
    edited = editor.read_criterion(form)
    criteria.ignored += [word for group in editor.groups for word in group.ignored_words]
    if is_reworded(form, "text", editor.text):
        replace_wording(criteria, position, edited, _parse_criteria(index, criteria, form["text"]))
    else:
        criteria.criteria[position] = edited


def _parse_date(form: Form, name: str) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(form[name]) if form.get(name) else None
    except ValueError:
        raise MercuryError("give each date as year-month-day, such as 2024-03-31") from None


def _set_dates(criteria: Criteria, dates: Dates) -> None:
    if dates.first and dates.last and dates.first > dates.last:
        raise MercuryError("the first date is after the last; swap them")
    criterion_index, _ = find_date_range(criteria)
    if dates == Dates():
        if criterion_index is not None:
            criteria.remove(criterion_index)
    elif criterion_index is None:
        criteria.criteria.append(Criterion([dates]))
    else:
        criteria.criteria[criterion_index].any_of = [dates]
