"""Compute relevance judgments by evaluating each question's rule on patient fact sheets.

A rule is a Python expression, interpreted without `eval`, over the variables of `build_variables`
and `build_finding_variables` and the functions of `evaluate_call`. Each value is an interval
(low, high), so a truth value is true (1, 1), false (0, 0) or ambiguous (0, 1). A patient is
relevant if one study satisfies the rule. A comparison with an unreported measurement is false.
"""

import ast
import csv
import json
import math
import operator
from collections.abc import Iterable
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

type Record = dict[str, Any]
type Interval = tuple[Any, Any]

SPIKE_WAVE = {"generalized spike-and-wave", "generalized polyspike-and-wave"}
SEIZURES = {"focal seizure", "generalized seizure"}
BORDERLINE = {"LPDs", "GPDs", "BIRDs", "hypsarrhythmia"} | SEIZURES
# Finding category: (names that match, names that match ambiguously). Others match by exact name.
CATEGORIES: dict[str, tuple[set[str], set[str]]] = {
    "spikes": ({"spikes"}, BORDERLINE | SPIKE_WAVE),
    "sharp waves": ({"sharp waves"}, BORDERLINE),
    "spikes or sharp waves": ({"spikes", "sharp waves"}, BORDERLINE | SPIKE_WAVE),
    "IEDs": ({"spikes", "sharp waves", "hypsarrhythmia"} | SPIKE_WAVE, BORDERLINE | {"LRDA"}),
    "GSW": ({"generalized spike-and-wave"}, SPIKE_WAVE | {"generalized seizure"}),
    "GPSW": ({"generalized polyspike-and-wave"}, set()),
    "GSW or GPSW": (SPIKE_WAVE, {"generalized seizure"}),
    "focal slowing": ({"focal slowing"}, {"LRDA"}),
    "PDs": ({"LPDs", "GPDs"}, set()),
    "RDA": ({"LRDA", "GRDA"}, set()),
    "RPPs": ({"LPDs", "GPDs", "LRDA", "GRDA"}, SPIKE_WAVE | {"BIRDs", "generalized seizure"}),
    "seizure": (SEIZURES, set()),
}
PREVALENCE_RANKS = {"rare": 1, "occasional": 2, "frequent": 3, "abundant": 4, "continuous": 5}
COMPARISONS: dict[type[ast.cmpop], Any] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.In: lambda substring, text: substring in text,
}


def build_truth(is_certain: object, is_possible: object = False) -> Interval:
    """Return true if `is_certain`, else ambiguous if `is_possible`, else false."""
    return bool(is_certain), bool(is_certain or is_possible)


def reduce_intervals(reducer: Any, intervals: Iterable[Interval]) -> Interval:
    """Apply `reducer` (all, any or sum) to the lower bounds and to the upper bounds."""
    bounds = list(intervals)
    return reducer(low for low, _ in bounds), reducer(high for _, high in bounds)


def build_finding_variables(finding: Record) -> Record:
    """Return the variables that the condition of `has_finding` can reference."""
    region, name = finding.get("region", ""), finding["name"]
    return {
        **{side: finding.get("side") == side for side in ("left", "right")},
        **{lobe: region == lobe for lobe in ("frontal", "parietal", "occipital", "centrotemporal")},
        "temporal": build_truth(region == "temporal", region == "centrotemporal"),
        "focal": bool(region),
        "hz": (0, math.inf) if name == "generalized seizure" else finding.get("hz"),
        "prevalence": PREVALENCE_RANKS.get(finding.get("prevalence", "")),
        "intermittent": finding.get("prevalence") == "intermittent",
        "plus": finding.get("plus", ""),
        "amplitude_uv": finding.get("amplitude_uv"),
        "run_seconds": finding.get("longest_run_seconds"),
        "spike_wave_index": finding.get("spike_wave_index_percent_in_sleep"),
        "sleep_only": finding.get("state") == "only in sleep",
        "triphasic": finding.get("triphasic_morphology", False),
        "stimulus_induced": finding.get("stimulus_induced", False),
        "resolved": finding.get("resolves_before_end", False),
    }


def build_variables(patient: Record, study: Record) -> Record:
    """Return the variables that a rule can reference for one `study` of `patient`."""
    background, seizures = study["background"], study.get("seizures", {})
    study_type, mental_status = study["type"], study["mental_status"]
    history, drugs = ", ".join(patient["history"]), study["antiseizure_drugs"]
    continuity, slowing = background["continuity"], background["generalized_slowing"]
    is_burst_suppression = continuity == "burst suppression"
    longest_seconds = seizures.get("longest_seconds", 0)
    has_seizure_history = "seizure" in history or "epilepsy" in history
    may_have_seizures = any(term in history for term in ("spells", "spasms")) or any(
        "seizures" in other for other in patient["studies"]
    )
    findings = list(study["findings"])
    for onset in seizures.get("onsets", []):
        side, _, region = onset.partition(" ")
        name = "focal seizure" if region else "generalized seizure"
        findings.append({"name": name, "side": side, "region": region})
    unknown_onset_age = (0, math.inf) if has_seizure_history or may_have_seizures else None
    unknown_latency = (0, math.inf) if seizures else None
    has_antiseizure_sedative = study.get("sedation") in {"midazolam", "propofol"}
    is_long_term = study_type == "ambulatory" or "monitoring unit" in study_type
    return {
        **PREVALENCE_RANKS,
        **{sex: patient["sex"] == sex for sex in ("male", "female")},
        "age": patient["age_years"],
        "onset_age": patient.get("seizure_onset_age", unknown_onset_age),
        "history": history,
        "epilepsy": build_truth("epilepsy" in history, has_seizure_history or may_have_seizures),
        "seizure_history": build_truth(has_seizure_history, may_have_seizures),
        "family_history": patient.get("family_history_only", ""),
        "mri": patient.get("mri", ""),
        "allergy": patient.get("drug_allergy", ""),
        "previous_drugs": ", ".join(patient.get("previously_tried_drugs", [])),
        "previous_drug_count": len(patient.get("previously_tried_drugs", [])),
        "drugs": ", ".join(drug["name"] for drug in drugs),
        "drug_records": drugs,
        "drug_count": (len(drugs), len(drugs) + has_antiseizure_sedative),
        "sedation": study.get("sedation", ""),
        "date": study["date"],
        "minutes": study["duration_minutes"],
        "hours": study["duration_minutes"] / 60,
        "study_type": study_type,
        "routine": build_truth(study_type == "routine", study_type == "sleep-deprived"),
        "emu": build_truth("monitoring unit" in study_type, study_type == "video-EEG"),
        "ceeg": build_truth("continuous" in study_type, is_long_term),
        "mental_status": mental_status,
        "comatose": build_truth(
            mental_status == "comatose", mental_status in {"obtunded", "encephalopathic newborn"}
        ),
        "abnormal": study["is_abnormal"],
        "pdr_hz": background["pdr_hz"],
        "slowing_grade": {"mild": 1, "moderate": 2, "severe": 3}.get(slowing)
        or (0, 3 if "suppress" in continuity else 0),
        "burst_suppression": is_burst_suppression,
        "discontinuous": build_truth(continuity == "discontinuous", is_burst_suppression),
        "suppressed": build_truth(continuity.startswith("suppressed"), is_burst_suppression),
        "continuous_background": continuity == "continuous",
        "suppression_percent": background.get("suppression_percent"),
        **{value: background["reactivity"] == value for value in ("reactive", "unreactive")},
        "spindles": background["sleep_spindles"],
        "photic": study.get("photic", ""),
        "variant": study.get("benign_variant", ""),
        "findings": findings,
        "seizure_count": seizures.get("count", 0),
        "longest_seconds": longest_seconds or None,
        "first_seizure_hours": seizures.get("first_after_hours", unknown_latency),
        "semiology": seizures.get("clinical_signs") or "",
        "subclinical": bool(seizures) and not seizures["clinical_signs"],
        "status_epilepticus": build_truth(study.get("status_epilepticus"), longest_seconds >= 300),
        "nonepileptic_count": study.get("nonepileptic_event_count", 0),
    }


def evaluate_call(name: str, arguments: list[ast.expr], variables: Record) -> Interval:
    """Evaluate the rule function `name`; each of `arguments` is evaluated in its own scope."""

    def evaluate_studies(condition: ast.expr) -> list[Interval]:
        studies = variables["studies"]
        return [evaluate_node(condition, variables | study) for study in studies]

    match name, arguments:
        case "has_finding", [ast.Constant(str(category)), *conditions]:
            certain, possible = CATEGORIES.get(category, ({category}, set()))
            results = []
            for finding in variables["findings"]:
                scope = variables | build_finding_variables(finding)
                truths = [build_truth(finding["name"] in certain, finding["name"] in possible)]
                truths += [evaluate_node(condition, scope) for condition in conditions]
                results.append(reduce_intervals(all, truths))
            return reduce_intervals(any, results)
        case "get_daily_dose", [ast.Constant(drug_name)]:
            for drug in variables["drug_records"]:
                if drug["name"] == drug_name and "mg_per_dose" in drug:
                    return (drug["mg_per_dose"] * drug["doses_per_day"],) * 2
            return None, None
        case "mark_ambiguous", [condition]:
            return False, bool(evaluate_node(condition, variables)[1])
        case "count_true", conditions:
            return reduce_intervals(sum, (evaluate_node(item, variables) for item in conditions))
        case "count_studies", [condition]:
            return reduce_intervals(sum, evaluate_studies(condition))
        case "match_any_study", [condition]:
            return reduce_intervals(any, evaluate_studies(condition))
        case "match_study", [index, condition]:
            return evaluate_studies(condition)[int(ast.literal_eval(index))]
        case "match_sequence", [earlier, later]:
            pairs = combinations(
                zip(evaluate_studies(earlier), evaluate_studies(later), strict=True), 2
            )
            return reduce_intervals(any, (reduce_intervals(all, [a[0], b[1]]) for a, b in pairs))
    raise ValueError(f"Unknown rule function {name!r} with {len(arguments)} arguments")


def evaluate_node(node: ast.expr, variables: Record) -> Interval:
    """Return the interval that the expression `node` evaluates to, given `variables`."""
    match node:
        case ast.Constant(value):
            return value, value
        case ast.Name(name):
            item = variables[name]
            return (item[0], item[1]) if isinstance(item, tuple | list) else (item, item)
        case ast.UnaryOp(ast.Not(), operand):
            low, high = evaluate_node(operand, variables)
            return not high, not low
        case ast.BoolOp(boolean_operator, operands):
            reducer = all if isinstance(boolean_operator, ast.And) else any
            return reduce_intervals(reducer, (evaluate_node(item, variables) for item in operands))
        case ast.Compare(first, operators, others):
            intervals = [evaluate_node(item, variables) for item in (first, *others)]
            results = []
            for comparison, (left, right) in zip(operators, pairwise(intervals), strict=True):
                if None in left + right:
                    return False, False
                outcomes = [COMPARISONS[type(comparison)](a, b) for a in left for b in right]
                overlaps = isinstance(comparison, ast.Eq) and left[0] <= right[0] <= left[1]
                results.append(build_truth(all(outcomes), any(outcomes) or overlaps))
            return reduce_intervals(all, results)
        case ast.Call(ast.Name(name), arguments, []):
            return evaluate_call(name, arguments, variables)
    raise ValueError(f"Unsupported rule expression: {ast.unparse(node)}")


def compute_judgments(
    facts_path: Path | str, questions_path: Path | str
) -> dict[str, dict[str, int]]:
    """Return {question id: {patient id: 0 or 1}}, omitting patients whose result is ambiguous."""
    with Path(questions_path).open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        rules = {row["id"]: ast.parse(row["rule"], mode="eval").body for row in rows}
    judgments: dict[str, dict[str, int]] = {question_id: {} for question_id in rules}
    for line in Path(facts_path).read_text(encoding="utf-8").splitlines():
        patient = json.loads(line)
        studies = [build_variables(patient, study) for study in patient["studies"]]
        scopes = [study | {"studies": studies} for study in studies]
        for question_id, rule in rules.items():
            low, high = reduce_intervals(any, (evaluate_node(rule, scope) for scope in scopes))
            if low == high:
                judgments[question_id][patient["patient_id"]] = int(low)
    return judgments
