"""Numbers as people write them in a table cell."""

import re
import unicodedata
from typing import Literal

DecimalMark = Literal[".", ","]
_AFFIXED = re.compile(
    r"[$€£~]? ?(?P<sign>[+-]?) ?[$€£]?(?P<number>[.,]?\d(?:[\d.,' ]*\d)?)\.?"
    r"(?P<exponent>e[+-]?\d+)?"
    r" ?(?:[^\W\d_]|[%°/$€£])*(?:(?<=m)[23])?\.?",
    re.IGNORECASE,
)
_FORMS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d*)(?:\.\d+)?"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:[. ']\d{3})+|\d*)(?:,\d+)?"),
}
_MAX_NUMBER_LENGTH = 60  # characters


def list_number_readings(text: str) -> dict[DecimalMark, float]:
    """The value under each decimal mark that fits. A unit or currency sign is ignored."""
    if len(text) > _MAX_NUMBER_LENGTH:
        return {}
    normalized = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    match = _AFFIXED.fullmatch(normalized.strip())
    if not match:
        return {}
    readings = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(match["number"]):
            digits = re.sub(rf"[^\d{mark}]", "", match["number"]).replace(mark, ".")
            readings[mark] = float(match["sign"] + digits + (match["exponent"] or ""))
    return readings


def parse_number(text: str) -> float | None:
    """Parse "70,5", "1,080.5" or "80 kg". Where both marks fit, the point is the decimal mark."""
    return next(iter(list_number_readings(text).values()), None)
