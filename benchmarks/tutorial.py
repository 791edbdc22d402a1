"""The manual's tutorial, seizures by pattern type, against the fact sheets behind its reports.

Run: python -m benchmarks.tutorial
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import mercury
from benchmarks.harness import SAMPLE, print_table

COHORT = "continuous EEG, not in the epilepsy monitoring unit"
PATTERNS = ["LPDs", "LRDA", "GPDs", "GRDA"]
VARIABLES = [
    *PATTERNS,
    *("recorded seizures", "number of seizures", "hours to first seizure"),
    *("highest LPD frequency", "recording length"),
]


def load_studies() -> dict[str, list[dict]]:
    """By patient id, the fact sheets of their reports, by date."""
    lines = (SAMPLE / "hospital-facts.jsonl").read_text("utf-8").splitlines()
    return {each["patient_id"]: each["studies"] for each in map(json.loads, lines)}


def compute_true_values(studies: list[dict]) -> dict[str, bool | float | None]:
    """Each of VARIABLES for one patient's `studies`. A question is True or False."""
    findings = [finding for study in studies for finding in study["findings"]]
    first = next((index for index, study in enumerate(studies) if "seizures" in study), None)
    hours = None if first is None else studies[first]["seizures"].get("first_after_hours")
    if hours is not None:
        hours += sum(study["duration_minutes"] for study in studies[:first]) / 60
    frequencies = [each["hz"][1] for each in findings if each["name"] == "LPDs" and "hz" in each]
    return {
        **{name: any(each["name"] == name for each in findings) for name in PATTERNS},
        "recorded seizures": first is not None,
        "number of seizures": sum(study.get("seizures", {}).get("count", 0) for study in studies),
        "hours to first seizure": hours,
        "highest LPD frequency": max(frequencies, default=None),
        "recording length": sum(study["duration_minutes"] for study in studies),
    }


def load_true_cohort() -> dict[str, dict[str, bool | float | None]]:
    return {
        patient_id: compute_true_values(monitored)
        for patient_id, studies in load_studies().items()
        if (monitored := [each for each in studies if each["type"] == "continuous (ICU)"])
    }


def count_true_events(patients: list[dict]) -> list[tuple[int, int]]:
    """(with seizures, all) per pattern, then for the patients with none."""
    groups = [[each for each in patients if each[name]] for name in PATTERNS]
    groups.append([each for each in patients if not any(each[name] for name in PATTERNS)])
    return [(sum(each["recorded seizures"] for each in group), len(group)) for group in groups]


def is_correct(value: str | float | None, expected: bool | float | None) -> bool:
    if isinstance(expected, bool):
        return (value == "yes") == expected
    if value is None or expected is None:
        return value is expected
    return abs(float(value) - expected) <= 0.1


def count_correct_cells(table: mercury.VariableTable) -> tuple[dict[str, int], int]:
    """Per variable; and the number of patients compared, who are those of the true cohort."""
    expected = load_true_cohort()
    rows = [row for row in table.list_rows() if row["patient_id"] in expected]
    counts = {
        name: sum(
            is_correct(r["cells"][name]["value"], expected[r["patient_id"]][name]) for r in rows
        )
        for name in VARIABLES
    }
    return counts, len(expected)


def main() -> None:
    with TemporaryDirectory() as directory:
        mercury.build_index(SAMPLE / "hospital.jsonl", Path(directory, "index"))
        index = mercury.open_index(Path(directory, "index"))
        groups = mercury.compare(index, COHORT, PATTERNS, "seizures").groups
        table = mercury.extract_variables(index, COHORT, VARIABLES)
        counts, total = count_correct_cells(table)
    expected = count_true_events(list(load_true_cohort().values()))
    print_table(
        ["Seizures by pattern", "Mercury", "Fact sheets"],
        [
            [group.name, f"{group.events} of {group.analysed}", f"{events} of {size}"]
            for group, (events, size) in zip(groups, expected, strict=True)
        ]
        + [["Patients", str(len(table)), str(total)]],
    )
    print_table(["Variable", f"Right, of {total}"], [[n, str(c)] for n, c in counts.items()])


if __name__ == "__main__":
    main()
