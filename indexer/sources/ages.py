"""Ages, from an age cell or from a birth date."""

import datetime
import functools
import re
from calendar import monthrange
from typing import NamedTuple

from mercury.indexer.reports import AgePrecision
from mercury.indexer.sources.values import InvalidValueError, is_unknown

MAX_AGE_YEARS = 130  # years
_DAYS_PER_YEAR = 365.25
_MAX_AGE_LENGTH = 40  # characters
_AGE_PART = re.compile(r"(\d{1,5}(?:[.,]\d+)?(?:e[+-]?\d\d?)?|\.\d+)[ -]*([a-z]*)[ ,.]*")
_AGE_ENDING = re.compile(r"[ -]?old$|/o$|\.o\.$| of age$")
_TOP_CODED = re.compile(
    r"(?:(?P<above>>|over|above|olderthan)|>=|≥|=>)(?P<lower>\d{2,3})(?:y|yrs|years)?"
    r"|(?P<plus>\d{2,3})(?:y|yrs|years)?(?:\+|(?:or|and)(?:older|over|above))(?:y|yrs|years)?"
)
_UNITS_PER_YEAR = {
    **dict.fromkeys(["", *"y yo yr yrs year years".split()], 1.0),
    **dict.fromkeys("m mo mos mth mths month months".split(), 12.0),
    **dict.fromkeys("w wk wks week weeks".split(), _DAYS_PER_YEAR / 7),
    **dict.fromkeys("d day days".split(), _DAYS_PER_YEAR),
    **dict.fromkeys("h hr hrs hour hours".split(), _DAYS_PER_YEAR * 24),
}
_CENTENARIAN = re.compile(
    r"\b(1[01]\d)[ -]?(?:years?|yrs?|y/?o)\b|\baged?:? (1[01]\d)\b(?! ?[dwm])", re.I
)
_UNCERTAINTY_DAYS = {None: 0, "month": 16, "year": 183}


class Age(NamedTuple):
    years: float
    precision: AgePrecision | None = None  # None if exact


_OVER_89 = Age(90.0, "at least")  # HIPAA's top group


class BirthDate(NamedTuple):
    date: datetime.date  # the middle of the month or year, where only that is known
    precision: AgePrecision | None = None
    has_short_year: bool = False

    def compute_age(self, day: datetime.date, report_text: str = "") -> Age:
        """Return the age on `day`. `report_text` can settle the century of a two-digit year."""
        birth_date = self.date
        if self.has_short_year and (
            birth_date > day or _has_stated_age(report_text, day.year - birth_date.year + 100)
        ):
            birth_date = _add_months(birth_date, -1200)
        if (birth_date - day).days > _UNCERTAINTY_DAYS.get(self.precision, 0):
            raise InvalidValueError("the birth date is after the report's date; correct either")
        years = _compute_years(birth_date, day) if birth_date < day else 0.0
        # De-identification shifts the birth dates of patients over 89 by centuries.
        return _OVER_89 if years > MAX_AGE_YEARS else Age(years, self.precision)


def _has_stated_age(text: str, years: int) -> bool:
    return any(abs(int(m[1] or m[2]) - years) <= 1 for m in _CENTENARIAN.finditer(text))


def _compute_years(birth_date: datetime.date, day: datetime.date) -> float:
    """Years that reach n/12 on the nth monthly anniversary, and n/365.25 on the nth day."""
    months = (day.year - birth_date.year) * 12 + day.month - birth_date.month
    months -= _add_months(birth_date, months) > day
    origin_months = 0 if months < 24 else months  # ages in days or weeks are an infant's
    elapsed_days = (day - _add_months(birth_date, origin_months)).days
    years = origin_months / 12 + elapsed_days / _DAYS_PER_YEAR
    return min(max(years, months / 12), (months + 1) / 12 - 1e-4)


def _add_months(date: datetime.date, months: int) -> datetime.date:
    """A day that the resulting month lacks becomes the first of the next."""
    year, month_index = divmod(date.year * 12 + date.month - 1 + months, 12)
    last_day = monthrange(year, month_index + 1)[1]
    clipped = datetime.date(year, month_index + 1, min(date.day, last_day))
    return clipped + datetime.timedelta(date.day > last_day)


def read_age(cell: str) -> Age | None:
    if is_unknown(cell):
        return None
    value = cell.strip().lower()
    return _parse_age(value if len(value) <= _MAX_AGE_LENGTH else "")


@functools.lru_cache(maxsize=4096)
def _parse_age(value: str) -> Age:
    if value.replace(" ", "") == "89+":
        return _OVER_89
    if top := _TOP_CODED.fullmatch(value.replace(" ", "")):
        age = Age(float(top["lower"] or top["plus"]) + bool(top["above"]), "at least")
    else:
        value = _AGE_ENDING.sub("", value)
        parts = _AGE_PART.findall(value)
        units = [unit for _, unit in parts]
        if (
            not parts
            or _AGE_PART.sub("", value)
            or not all(unit in _UNITS_PER_YEAR for unit in units)
            or (len(parts) > 1 and "" in units)
        ):
            raise InvalidValueError(
                'the age is not like "54" or "6 months"; correct it, or --column age='
            )
        age = Age(sum(float(n.replace(",", ".")) / _UNITS_PER_YEAR[unit] for n, unit in parts))
    if age.years > MAX_AGE_YEARS:
        raise InvalidValueError(
            f"the age is over {MAX_AGE_YEARS} years; correct it, or --column age="
        )
    return age
