"""Precision and recall of each extracted field, against the reports' fact sheets.

python -m benchmarks.fields DIRECTORY... [--errors]

A field is a set of values per report. A sheet does not list all that its report may truly say,
so a field is scored only in the reports whose sheet settles it.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import read_records
from benchmarks.sheet_fields import FAMILIES, Fields, list_expected_fields
from mercury.negation.methods import SHIPPED, annotate, load_tagger, read_model
from mercury.schema.attributes import GROUPS
from mercury.text.lexicon.concepts import load_builtin_lexicon
from mercury.text.serialization import describe_text

_PLUS_LETTERS = {"plus-fast": "F", "plus-rhythmic": "R", "plus-sharp": "S"}
_CONCEPT_FIELDS = {
    "study type": ["routine EEG", "sleep-deprived EEG", "ambulatory EEG", "continuous EEG"],
    "continuity": ["continuous background", "discontinuous background", "burst suppression"],
    "voltage": ["normal voltage", "low voltage background", "high voltage background"],
    "reactivity": ["reactivity", "unreactive background", "reactivity not tested"],
    "verdict": ["normal EEG", "abnormal EEG"],
    "sleep spindles": ["sleep spindle"],
    "photoparoxysmal response": ["photoparoxysmal response"],
    "benign variant": [
        "wicket spike",
        "small sharp spikes",
        "rhythmic midtemporal theta of drowsiness",
    ],
    "coma": ["comatose"],
    "sedation": ["midazolam", "propofol", "dexmedetomidine"],
    "status epilepticus": ["status epilepticus"],
    "seizures recorded": ["seizure"],
    "seizure type": [
        "focal impaired awareness seizure",
        "focal to bilateral tonic-clonic seizure",
        "absence seizure",
    ],
}
_MEASURE_FIELDS = [
    "recording length",
    "first seizure time",
    "spike-wave index",
    "suppression percentage",
    "antiseizure drug count",
    "age at onset",
]


def _list_pattern_fields(name: str, mention: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    attributes, measurements = set(mention["attributes"]), mention["measurements"]
    yield "pattern", name
    for field in ("side", "region", "prevalence"):
        yield from ((field, (name, each)) for each in attributes & {*GROUPS[field]} - {"bilateral"})
    yield from (("plus modifier", (name, _PLUS_LETTERS[a])) for a in attributes & {*_PLUS_LETTERS})
    for flag in ("stimulus-induced", "triphasic", "resolved", "sleep-only", "independent"):
        if flag in attributes:
            yield flag, name
    if hertz := measurements.get("frequency"):
        yield "frequency", (name, min(hertz)[0], max(high for _, high in hertz))
    for field, measurement in (("amplitude", "amplitude"), ("longest run", "duration")):
        if measurement in measurements:
            yield field, (name, max(high for _, high in measurements[measurement]))


def _list_mention_fields(mention: dict[str, Any], names: set[str]) -> Iterator[tuple[str, Any]]:
    """`names` are the mention's concept and its ancestors."""
    concept, attributes = mention["concept"], set(mention["attributes"])
    values = {n: [high for _, high in each] for n, each in mention["measurements"].items()}
    if concept in _MEASURE_FIELDS:
        yield concept, round(values[concept][0], 1)
    if concept == "normal MRI":
        yield "MRI", "normal"
    if "mri" in attributes:
        yield from (("MRI", f"{side} {concept}") for side in attributes & {"left", "right"})
    if "epilepsy" in names and "drug-resistant" in attributes:
        yield "drug resistance", True
    if "antiseizure medication" in names and concept != "antiseizure medication":
        drug = "phenytoin" if "phenytoin" in names else concept
        if attributes & {"stopped", "allergy"}:
            yield "drug allergy" if "allergy" in attributes else "drugs tried", drug
        elif mention["about"] == "recording" and "as-needed" not in attributes:
            yield "current drugs", drug
            for low, high in mention["measurements"].get("daily dose", ()):
                yield from [("daily dose", (drug, high))] * (low == high)
    if mention["about"] != "recording" or mention["type"] == "problem":
        return
    for field, concepts in _CONCEPT_FIELDS.items():
        yield from ((field, name) for name in names.intersection(concepts))
    if concept == "suppression" and "focal" not in attributes:
        yield "voltage", "suppression"
    if "slowing" in names and "generalized" in attributes:
        yield "generalized slowing", True
        yield from (("grade of slowing", a) for a in attributes.intersection(GROUPS["severity"]))
    if "posterior dominant rhythm" in names:
        yield from (("posterior rhythm", hertz) for hertz in values.get("frequency", ()))
    for name, (family, extent) in FAMILIES.items():
        if names & family and (extent is None or extent in attributes):
            yield from _list_pattern_fields(name, mention)
    for field, name in (
        ("seizure count", "seizure"),
        ("nonepileptic events", "nonepileptic event"),
    ):
        if name in names:
            yield from ((field, count) for count in values.get("count", ()))
    if "seizure" in names:
        yield from (("seizure durations", seconds) for seconds in values.get("duration", ()))
        yield from (("clinical correlate", a) for a in attributes & {"subclinical"})
        onsets = attributes & {"left", "right", "generalized", *GROUPS["region"]}
        yield from (("seizure onset", each) for each in onsets)


def extract_fields(texts: list[str]) -> Iterator[Fields]:
    lexicon = load_builtin_lexicon()
    annotations = annotate(texts, load_tagger(read_model(SHIPPED)), lexicon)
    for text_index in range(len(texts)):
        fields: Fields = defaultdict(set)
        for mention in describe_text(annotations, text_index)["concepts"]:
            if mention["assertion"] == "present":
                ancestors = lexicon.get_ancestors(lexicon.get_concept_id(mention["concept"]))
                names = {lexicon.concepts[ancestor].name for ancestor in ancestors}
                for field, value in _list_mention_fields(mention, names):
                    fields[field].add(value)
        if durations := fields.pop("seizure durations", None):
            fields["longest seizure"], fields["shortest seizure"] = (
                {max(durations)},
                {min(durations)},
            )
        minutes = annotations.start_minutes[text_index]
        if minutes >= 0:
            fields["start time"] = {f"{int(minutes) // 60:02}:{int(minutes) % 60:02}"}
        yield fields


def count_outcomes(directory: Path, show_errors: bool) -> Counter[tuple[str, str]]:
    """Per field, the values that are `correct`, `extracted` and `expected`."""
    expected = dict(list_expected_fields(read_records(directory / "facts.jsonl")))
    reports = read_records(directory / "reports.jsonl")
    extracted_by_id: dict[str, Fields] = defaultdict(lambda: defaultdict(set))
    for report, fields in zip(reports, extract_fields([r["text"] for r in reports]), strict=True):
        for field, values in fields.items():
            for key in ("report_id", "patient_id"):
                extracted_by_id[report[key]][field] |= values
    counts: Counter[tuple[str, str]] = Counter()
    for record_id, fields in expected.items():
        for field, values in fields.items():
            extracted = extracted_by_id[record_id][field]
            counts[field, "correct"] += len(values & extracted)
            counts[field, "extracted"] += len(extracted)
            counts[field, "expected"] += len(values)
            if show_errors and values != extracted:
                print(record_id, field, "+", extracted - values, "-", values - extracted)
    return counts


def main() -> None:
    directories = [Path(argument) for argument in sys.argv[1:] if argument != "--errors"]
    results = [count_outcomes(directory, "--errors" in sys.argv) for directory in directories]
    print("| Field |", *(f"{d.name}: values | precision | recall |" for d in directories))
    print("|---|" + "---|" * 3 * len(directories))
    for field in dict.fromkeys(field for counts in results for field, _ in counts):
        cells = []
        for counts in results:
            totals = (counts[field, "extracted"], counts[field, "expected"])
            ratios = (f"{counts[field, 'correct'] / n:.2f}" if n else "" for n in totals)
            cells += [counts[field, "expected"], *ratios]
        print("|", field, "|", *(f"{cell} |" for cell in cells))


if __name__ == "__main__":
    main()
