"""Random fact sheets for training reports, and the check of a report's labels against its sheet.

python -m training.fact_sheets show SETTING FIRST COUNT    prints sheets, such as icu-100
python -m training.fact_sheets check FILE...               lists labels that disagree with them
"""

import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

from training.report_markup import LabelledReport, read_reports

SETTINGS = ("icu", "emu", "child", "routine")
_REGIONS = ["temporal"] * 3 + ["frontal", "frontal", "parietal", "occipital", "central"]
_REGIONS += ["frontal temporal", "central temporal", "parietal occipital", ""]
_PREVALENCES = ["rare", "occasional", "frequent", "abundant"]
_DRUGS = (
    "levetiracetam levetiracetam valproate lamotrigine lacosamide phenytoin topiramate zonisamide "
    "clobazam oxcarbazepine carbamazepine brivaracetam perampanel phenobarbital cenobamate "
    "ethosuximide vigabatrin clonazepam eslicarbazepine rufinamide"
).split()
_COMPLICATIONS = [
    "quotes an outside or earlier EEG whose findings differ",
    "copies forward or recaps the previous report at length",
    "has a glossary, legend or definitions naming patterns that are absent",
    "has unfilled template fields or unselected pick lists",
    "has a disclaimer or general teaching remark naming findings that are absent",
    "an addendum or attending withdraws an extra finding that the body and impression report",
    "the reader overrules a technologist, detector or referrer",
    "never uses the word normal or abnormal for the verdict",
    "gives prevalence by its definition (percent or rate), not its name",
    "describes a pattern in plain words without its standard name",
    "spreads one finding's details over several sentences",
    "has a hedged extra finding",
]
# A report may not assert one of these unless its sheet does.
_CHECKED_CODES = frozenset("hyps ppr lpd gpd bipd lrda grda birds bs sz se nee".split())


@dataclass
class FactSheet:
    findings: list[str] = field(default_factory=list)  # each a code and its labels
    notes: list[str] = field(default_factory=list)  # what the check does not cover


def _choose_location(rng: random.Random) -> str:
    return f"{rng.choice(['left', 'right'])} {rng.choice(_REGIONS)}"


def _choose_optional(rng: random.Random, probability: float, *options: object) -> str:
    return str(rng.choice(options)) if rng.random() < probability else ""


def _add_critical_care_patterns(sheet: FactSheet, rng: random.Random) -> None:
    sheet.findings += [
        rng.choice(["cont", "cont normv", "cont lowv", "discont", "bs", "supp"]).split()[-1],
        rng.choice(["react", "react no", "untested"]),
        _choose_optional(rng, 0.7, "coma", "stupor"),
    ]
    if sheet.findings[-3] in ("bs", "discont"):
        sheet.notes.append(f"suppression {rng.randrange(55, 96, 5)}% if burst suppression")
    elif sheet.findings[-3] != "supp":
        sheet.findings.append(f"slow generalized {rng.choice(['mild', 'moderate', 'severe'])}")
    for code in rng.sample(
        ["lpd", "lpd", "gpd", "lrda", "grda", "birds", "bipd"], rng.randrange(3)
    ):
        location = _choose_location(rng) if code in ("lpd", "lrda", "birds") else ""
        hertz = rng.choice(["0.5", "1", "1-1.5", "1.5", "2", "2-2.5", "0.5-1", "2.5"])
        labels = [code, location, f"hz={'5-6' if code == 'birds' else hertz}"]
        labels.append(rng.choice([*_PREVALENCES, "continuous"]))
        if code != "birds":
            labels.append(_choose_optional(rng, 0.4, "+F", "+S" if "rda" in code else "+R"))
            labels.append(_choose_optional(rng, 0.25, "si"))
        labels.append(_choose_optional(rng, 0.5 * (code == "gpd"), "triphasic"))
        sheet.findings.append(" ".join([*labels, _choose_optional(rng, 0.3, "resolved")]))
    sheet.notes.append(_choose_optional(rng, 0.5, "propofol", "midazolam", "sedation off"))


def _add_interictal_findings(sheet: FactSheet, rng: random.Random, setting: str) -> None:
    sheet.findings.append(f"pdr hz={rng.choice([6, 7, 7.5, 8, 8.5, 9, 9.5, 10, 11, '9-10'])}")
    codes = ["spike", "spike", "sharp", "sharp", "sw", "psw", "ppr", "variant", "ied", "lrda"]
    for code in rng.sample(codes + ["hyps", "spike"] * (setting == "child"), rng.randrange(3)):
        labels = [code]
        if code in ("sw", "psw"):
            labels += ["generalized", f"hz={rng.choice(['3', '2-2.5', '3.5-4', '4-6'])}"]
            labels.append(_choose_optional(rng, 0.6, "dur=1", "dur=2.5", "dur=4"))
        elif code in ("spike", "sharp", "ied", "lrda"):
            labels += [_choose_location(rng), _choose_optional(rng, 0.5, "uv=60", "uv=150")]
            labels.append(_choose_optional(rng, 0.5, "sleep-only", "awake sleep", "drowsy"))
            sheet.notes.append(_choose_optional(rng, 0.25, f"{code} on the other side too"))
        if len(labels) > 1:
            labels.append(rng.choice(_PREVALENCES))
        sheet.findings.append(" ".join(labels))
    if setting == "child" and len(sheet.findings) > 2:
        sheet.notes.append(_choose_optional(rng, 0.4, f"spike-wave index {rng.randint(15, 95)}%"))
    sheet.notes.append(_choose_optional(rng, 0.5, f"seizure onset at {rng.randint(1, 14)} years"))
    sheet.notes.append(_choose_optional(rng, 0.4, "MRI normal", "MRI with a one-sided lesion"))
    sheet.notes.append(_choose_optional(rng, 0.3, "drug-resistant epilepsy"))


def _add_events(sheet: FactSheet, rng: random.Random, setting: str) -> None:
    if rng.random() < {"icu": 0.45, "emu": 0.7, "child": 0.3, "routine": 0.1}[setting]:
        kinds = {"icu": ["subclinical", "clinical"], "emu": ["fias", "fias fbtc", "aware"]}
        kind = rng.choice(kinds.get(setting, ["absence", "myoclonic", "subclinical", "clonic"]))
        onset = "generalized" if kind in ("absence", "myoclonic") else _choose_location(rng)
        seconds = rng.choice([8, 12] if onset == "generalized" else [25, 50, 90, 150, 240, 420])
        sheet.findings.append(f"sz {onset} {kind} dur={seconds}")
        wording = rng.choice(["total stated", "total stated", "only enumerated, no total"])
        count = rng.choice([1, 1, 2, 2, 3, 3, 4, 5, 6, 11])
        sheet.notes.append(f"{count} seizures ({wording}); dur is the longest; time the first")
        sheet.findings.append(_choose_optional(rng, 0.15 * (setting == "icu"), "se"))
    elif rng.random() < (0.7 if setting == "emu" else 0.12):
        sheet.findings.append("nee")
        sheet.notes.append(f"{rng.randint(1, 5)} nonepileptic events")


def generate_sheet(report_id: str) -> FactSheet:
    """The same `report_id`, SETTING-NUMBER, always gives the same sheet."""
    rng, sheet, setting = random.Random(report_id), FactSheet(), report_id.partition("-")[0]
    study_types = {
        "icu": ["ceeg", "ceeg", "ceeg", "routine"],
        "emu": ["emu", "emu", "emu", "ambulatory"],
    }.get(setting, ["routine", "routine", "sleepdep", "ambulatory", "video"])
    study_type = rng.choice(study_types)
    is_short = study_type in ("routine", "sleepdep")
    length = f"{rng.randint(20, 70)} min" if is_short else f"{rng.choice([6, 18, 24, 48, 72])} h"
    sheet.notes.append(f"{study_type}, {length}")
    if setting == "icu":
        _add_critical_care_patterns(sheet, rng)
    else:
        _add_interictal_findings(sheet, rng, setting)
    if rng.random() < 0.3:
        prevalence = rng.choice(["intermittent", "continuous"])
        sheet.findings.append(f"slow {_choose_location(rng)} {prevalence}")
    _add_events(sheet, rng, setting)
    drugs = rng.sample(_DRUGS, 4)
    sheet.notes.append(f"takes {', '.join(drugs[: rng.randrange(4)]) or 'no antiseizure drug'}")
    sheet.notes.append(_choose_optional(rng, 0.4, "failed", "stopped", "allergy", "held", "prn"))
    sheet.notes[-1] += f" {drugs[3]}" if sheet.notes[-1] else ""
    sheet.notes += rng.sample(_COMPLICATIONS, rng.choice([1, 2, 2, 3]))
    sheet.findings = [" ".join(finding.split()) for finding in sheet.findings if finding]
    sheet.notes = [note for note in sheet.notes if note]
    return sheet


def find_disagreements(report: LabelledReport) -> list[str]:
    """Markup errors, and for a report with a sheet, the facts that its labels omit or add."""
    if report.report_id.partition("-")[0] not in SETTINGS:
        return report.errors
    labelled: dict[str, set[str]] = {}
    asserted = set()
    for span in report.spans:
        labels = {*span.labels, *(f"{label}={value}" for label, value in span.labels.items())}
        if not labels.isdisjoint(("pct", "rate")):
            labels.update(_PREVALENCES, ["continuous"])
        for finding in [span] if span.name else span.owners:
            labelled.setdefault(finding.code, set()).update(labels)
        is_current = not any(start <= span.start < end for start, end, _ in report.provenance)
        if is_current and labels.isdisjoint(("no", "maybe", "past", "withdrawn")):
            asserted.add(span.code)
        if "withdrawn" in labels:
            asserted.discard(span.code)
    expected = [finding.split() for finding in generate_sheet(report.report_id).findings]
    errors = list(report.errors)
    for code, *expected_labels in expected:
        if code not in labelled:
            errors.append(f"no {code} is labelled")
        elif missing := set(expected_labels) - labelled[code]:
            errors.append(f"{code} lacks {' '.join(sorted(missing))}")
    unexpected = asserted & _CHECKED_CODES - {code for code, *_ in expected}
    return errors + [f"{code} is asserted but not on the sheet" for code in sorted(unexpected)]


def main() -> None:
    command, *arguments = sys.argv[1:]
    if command == "show":
        setting, first, count = arguments
        for number in range(int(first), int(first) + int(count)):
            sheet = generate_sheet(f"{setting}-{number}")
            print(f"{setting}-{number}: {'; '.join(sheet.findings)} // {'; '.join(sheet.notes)}")
        return
    reports = [report for path in arguments for report in read_reports(Path(path))]
    for report in reports:
        for error in find_disagreements(report):
            print(f"{report.report_id}: {error}")
    print(f"{len(reports)} reports, {sum(len(r.text.split()) for r in reports)} words")


if __name__ == "__main__":
    main()
