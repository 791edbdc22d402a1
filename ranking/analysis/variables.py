"""A study variable: a question, a measurement or a score, read from its wording."""

import hashlib
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import msgspec

from mercury.errors import MercuryError
from mercury.query.criteria import Criteria, Criterion, Finding, Group
from mercury.query.wording import describe, describe_alternatives
from mercury.schema.measurements import MEASUREMENTS, Measurement
from mercury.text.lexicon.concepts import EVENT, TYPES, Lexicon

# In ascending precedence: over several reports, the last that applies is the patient's.
ANSWERS = ("unmentioned", "stated no", "possible", "yes")
UNMENTIONED, STATED_NO, POSSIBLE, YES = range(len(ANSWERS))
NO_VALUE = "none"  # as a correction: the reports give no number
CellValue = str | float | None

_AGGREGATE_WORDS = {
    "highest": "highest maximum maximal max peak longest fastest largest",
    "lowest": "lowest minimum min shortest slowest smallest",
    "total": "total",
    "first": "first initial",
    "last": "last latest final",
}
_AGGREGATES = {word: name for name, words in _AGGREGATE_WORDS.items() for word in words.split()}
_SUMMED_MEASUREMENTS = ("count", "recording length")
# By themselves these wordings name a finding or a threshold, and no number.
_AMBIGUOUS_WORDINGS = ("first seizure", "seizure onset", "lasting", "daily", "a day")
_ELAPSED = re.compile(r"(?:hours|time) (?:to|until) (?:the )?(?:first )?(.+)", re.IGNORECASE)
_MAX_CORRECTED_NUMBER = 1e9


@dataclass
class Variable:
    name: str
    question: str
    criteria: list[Criterion]
    # None for a question; "elapsed" is the recorded time before the first occurrence.
    aggregate: str | None = None
    measurement: str | None = None  # None for a question or a score
    ignored: list[str] = field(default_factory=list)  # the question's words in no criterion

    @property
    def is_numeric(self) -> bool:
        return self.aggregate is not None

    @property
    def unit(self) -> str:
        return (
            MEASUREMENTS[self.measurement].unit.id.replace("count", "") if self.measurement else ""
        )

    @property
    def key(self) -> str:
        """Identifies the meaning, whatever the name and wording. It keys the corrections."""
        meaning = [self.criteria, self.aggregate, self.measurement]
        return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()[:20]

    @property
    def reading(self) -> str:
        if not self.is_numeric:
            return "; ".join(
                "without " * criterion.exclude + describe(Criteria(self.criteria), number)
                for number, criterion in enumerate(self.criteria)
            ) + f" (ignored: {', '.join(self.ignored)})" * bool(self.ignored)
        condition, subject = self.criteria[0].any_of[0], describe_alternatives(self.criteria[0])
        if self.aggregate == "elapsed":
            return f"hours recorded before the first {subject.replace(' in the recording', '')}"
        if isinstance(condition, Group):
            subject = f"{condition.name} score"
        elif subject != self.measurement:
            subject = f"{self.measurement} of {subject}"
        return f"{self.aggregate} {subject}" + f" ({self.unit})" * bool(self.unit)

    def decode_value(self, number: float) -> CellValue:
        """From the array form: an index into ANSWERS, or a number with NaN for none."""
        if not self.is_numeric:
            return ANSWERS[int(number)]
        return round(number, 3) if math.isfinite(number) else None

    def encode_value(self, value: CellValue) -> float:
        """To the array form. Raises MercuryError for a value that this variable cannot have."""
        text = NO_VALUE if value is None else str(value).strip().lower()
        if not self.is_numeric:
            if text not in ANSWERS:
                raise MercuryError(f"give '{self.name}' as one of: {', '.join(ANSWERS[::-1])}")
            return ANSWERS.index(text)
        if text == NO_VALUE:
            return math.nan
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not 0 <= number <= _MAX_CORRECTED_NUMBER:
            unit = f" in {self.unit}" * bool(self.unit)
            raise MercuryError(f"give '{self.name}' as a number{unit}, from 0, or as '{NO_VALUE}'")
        return number


class VariableParser:
    def __init__(self, parse_question: Callable[[str], Criteria], lexicon: Lexicon) -> None:
        self._parse_question, self._lexicon = parse_question, lexicon

    def parse_variable(self, name: str, text: str) -> Variable:
        text = " ".join(text.split())
        first_word, _, rest = text.partition(" ")
        aggregate = _AGGREGATES.get(first_word.lower())
        try:
            if elapsed := _ELAPSED.fullmatch(text):
                if criterion := self._parse_subject(elapsed[1], MEASUREMENTS["time"]):
                    return Variable(name, text, [criterion], "elapsed", "time")
                raise MercuryError("name one EEG finding, as in 'hours to first seizure'")
            if variable := self._parse_number(name, text, rest if aggregate else text, aggregate):
                return variable
            parsed = self._parse_question(text)
            return Variable(name, text, parsed.criteria, ignored=parsed.ignored)
        except MercuryError as error:
            raise MercuryError(f"in '{name}': {error}") from None

    def parse_outcome(self, name: str, text: str) -> Variable:
        """As an outcome, "seizures" means recorded ones, and not a history of them."""
        variable = self.parse_variable(name, text)
        for criterion in variable.criteria:
            self._restrict_events_to_recording(criterion)
        return variable

    def is_timeable(self, variable: Variable) -> bool:
        """Whether the question asks only for findings that have a time in a recording."""
        [criterion, *others] = variable.criteria
        is_plain = not (others or criterion.exclude or criterion.has_timing)
        return is_plain and self._can_have_measurement(criterion, MEASUREMENTS["time"])

    def _can_have_measurement(self, criterion: Criterion, measurement: Measurement) -> bool:
        return all(self._get_concept_type(c) in measurement.concept_types for c in criterion.any_of)

    def _parse_number(
        self, name: str, text: str, phrase: str, aggregate: str | None
    ) -> Variable | None:
        for measurement, subject in _split_measurement(phrase):
            if "measure" not in measurement.concept_types:
                criterion = self._parse_subject(subject, measurement)
            else:
                criterion = None if subject else Criterion([Finding(measurement.id)])
            if criterion:
                default = "total" if measurement.id in _SUMMED_MEASUREMENTS else "highest"
                return Variable(name, text, [criterion], aggregate or default, measurement.id)
        match self._parse_criterion(phrase):  # the bare name of a score sets no bound
            case Criterion(any_of=[Group(name=str(), at_least=0, at_most=None)]) as criterion:
                return Variable(name, text, [criterion], aggregate or "highest")
        return None

    def _parse_criterion(self, text: str) -> Criterion | None:
        """None unless all of `text` is one inclusion without timing."""
        try:
            parsed = self._parse_question(text)
        except MercuryError:
            return None
        [criterion, *others] = parsed.criteria
        is_plain = not (others or parsed.ignored or criterion.exclude or criterion.has_timing)
        return criterion if is_plain else None

    def _parse_subject(self, text: str, measurement: Measurement) -> Criterion | None:
        """The findings that `text` names, if they all can have `measurement`."""
        criterion = self._parse_criterion(text)
        if criterion is None or not self._can_have_measurement(criterion, measurement):
            return None
        self._restrict_events_to_recording(criterion)
        return criterion

    def _get_concept_type(self, condition: object) -> str | None:
        if not (isinstance(condition, Finding) and condition.concept):
            return None
        return TYPES[self._lexicon.types[self._lexicon.get_concept_id(condition.concept)]]

    def _restrict_events_to_recording(self, criterion: Criterion) -> None:
        for each in criterion.any_of:
            is_event = self._get_concept_type(each) == TYPES[EVENT]
            if is_event and isinstance(each, Finding) and each.context == "any":
                each.context = "recording"


def _split_measurement(phrase: str) -> Iterator[tuple[Measurement, str]]:
    """Each way to read `phrase` as "SUBJECT WORDING" or "WORDING of SUBJECT"."""
    for measurement in MEASUREMENTS.values():
        for wording in dict.fromkeys([measurement.id, *measurement.wordings]):
            if wording in _AMBIGUOUS_WORDINGS:
                continue
            word = re.escape(wording.removesuffix(" of"))
            pattern = rf"(?:(.+) )?{word}|{word} of (?:the )?(.+)"
            if found := re.fullmatch(pattern, phrase, re.IGNORECASE):
                yield measurement, found[1] or found[2] or ""


def split_variable_text(text: str) -> tuple[str, str]:
    """ "NAME=QUESTION" as (name, question). Without a name, the question is its own."""
    found = re.fullmatch(r"([^=]*[^=<>!\s])\s*=(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2].strip()) if found else (text.strip(), text.strip())
