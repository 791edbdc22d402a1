"""The fields that a report should give, by the fact sheet that it was written from."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Fields = dict[str, set[Any]]
# Per name in the sheets: the concepts that stand for it, and the extent that they must have.
FAMILIES = {
    "focal slowing": ({"slowing"}, "focal"),
    "spikes": ({"spike"}, None),
    "sharp waves": ({"sharp wave"}, None),
    "generalized spike-and-wave": ({"spike and wave"}, "generalized"),
    "generalized polyspike-and-wave": ({"polyspike and wave"}, None),
    "LPDs": ({"lateralized periodic discharges"}, None),
    "GPDs": ({"generalized periodic discharges"}, None),
    "LRDA": ({"lateralized rhythmic delta activity"}, None),
    "GRDA": ({"generalized rhythmic delta activity"}, None),
    "BIRDs": ({"BIRDs"}, None),
    "hypsarrhythmia": ({"hypsarrhythmia"}, None),
}
_PATTERN_FLAGS = {
    "stimulus-induced": "stimulus_induced",
    "triphasic": "triphasic_morphology",
    "resolved": "resolves_before_end",
    "independent": "independent",
}
# By the first word of the sheet's value.
_CONCEPTS = {
    "study type": {
        "routine": "routine EEG",
        "sleep-deprived": "sleep-deprived EEG",
        "ambulatory": "ambulatory EEG",
        "continuous": "continuous EEG",
        "epilepsy": "continuous EEG",
    },
    "continuity": {
        "continuous": "continuous background",
        "discontinuous": "discontinuous background",
        "burst": "burst suppression",
    },
    "voltage": {
        "normal": "normal voltage",
        "low": "low voltage background",
        "high": "high voltage background",
        "suppressed": "suppression",
    },
    "reactivity": {
        "reactive": "reactivity",
        "unreactive": "unreactive background",
        "not": "reactivity not tested",
    },
}
_SEIZURE_TYPES = {
    "impaired": "focal impaired awareness seizure",
    "bilateral": "focal to bilateral tonic-clonic seizure",
    "absence": "absence seizure",
}
_VARIANTS = {
    "wicket spikes": "wicket spike",
}


def _to_set(value: Any) -> set[Any]:
    return set() if value is None or value is False else {value}


def _list_pattern_fields(findings: list[dict[str, Any]]) -> Fields:
    names = "pattern side region prevalence frequency amplitude sleep-only".split()
    fields: Fields = {
        name: set() for name in [*names, "plus modifier", "longest run", *_PATTERN_FLAGS]
    }
    for finding in findings:
        name = finding["name"]
        region = finding.get("region") or ""
        values = {
            "side": _to_set(finding.get("side")),
            "region": set(region.replace("centrotemporal", "central temporal").split()),
            "prevalence": _to_set(finding.get("prevalence")),
            "plus modifier": set((finding.get("plus") or "").lstrip("+")),
            "amplitude": _to_set(finding.get("amplitude_uv")),
            "longest run": _to_set(finding.get("longest_run_seconds")),
        }
        for field, own_values in values.items():
            fields[field] |= {(name, value) for value in own_values}
        fields["pattern"].add(name)
        if finding.get("hz"):
            fields["frequency"].add((name, *finding["hz"]))
        if finding.get("state") == "only in sleep":
            fields["sleep-only"].add(name)
        for field, key in _PATTERN_FLAGS.items():
            if finding.get(key):
                fields[field].add(name)
    return fields


def _list_seizure_fields(study: dict[str, Any]) -> Fields:
    seizures = defaultdict(lambda: None, study.get("seizures") or {})
    signs = seizures["clinical_signs"] or ""
    fields = {
        "seizures recorded": _to_set(seizures["count"] and "seizure"),
        "seizure count": _to_set(seizures["count"]),
        "seizure onset": {word for onset in seizures["onsets"] or () for word in onset.split()},
        "seizure type": {concept for word, concept in _SEIZURE_TYPES.items() if word in signs},
        "clinical correlate": _to_set(seizures["count"] and not signs and "subclinical"),
        "longest seizure": _to_set(seizures["longest_seconds"]),
        "shortest seizure": _to_set(seizures["shortest_seconds"]),
        "status epilepticus": _to_set(study.get("status_epilepticus") and "status epilepticus"),
        "nonepileptic events": _to_set(study.get("nonepileptic_event_count")),
    }
    if seizures["first_after_hours"] is not None or not seizures["count"]:
        fields["first seizure time"] = _to_set(seizures["first_after_hours"])
    return fields


def _list_background_fields(study: dict[str, Any]) -> Fields:
    background = study["background"] | {"study type": study["type"]}
    fields = {
        field: {concepts[word]}
        for field, concepts in _CONCEPTS.items()
        if (word := (background.get(field) or "").partition(" ")[0]) in concepts
    }
    indexes = (finding.get("spike_wave_index_percent_in_sleep") for finding in study["findings"])
    variant = study.get("benign_variant")
    return fields | {
        "posterior rhythm": _to_set(background["pdr_hz"]),
        "generalized slowing": _to_set(bool(background["generalized_slowing"])),
        "grade of slowing": _to_set(background["generalized_slowing"]),
        "suppression percentage": _to_set(background.get("suppression_percent")),
        "sleep spindles": _to_set(background["sleep_spindles"] and "sleep spindle"),
        "spike-wave index": set(filter(None, indexes)),
        "photoparoxysmal response": {study.get("photic")} & {"photoparoxysmal response"},
        "benign variant": _to_set(_VARIANTS.get(variant, variant)),
        "coma": {study["mental_status"]} & {"comatose"},
        "verdict": {"abnormal EEG" if study["is_abnormal"] else "normal EEG"},
        "recording length": {study["duration_minutes"]},
        **({"start time": {study["start"][-5:]}} if study.get("start") else {}),
    }


def list_expected_fields(patients: list[dict[str, Any]]) -> Iterator[tuple[str, Fields]]:
    """Each report's id and fields; the fields of a patient come under the patient's id."""
    for patient in patients:
        for study in patient["studies"]:
            drugs = study["antiseizure_drugs"]
            yield (
                study["report_id"],
                {
                    **_list_pattern_fields(study["findings"]),
                    **_list_background_fields(study),
                    **_list_seizure_fields(study),
                    "sedation": _to_set(study.get("sedation")),
                    "current drugs": {drug["name"] for drug in drugs},
                    "daily dose": {
                        (drug["name"], drug["mg_per_dose"] * drug["doses_per_day"])
                        for drug in drugs
                        if drug.get("mg_per_dose")
                    },
                    "antiseizure drug count": {len(drugs)},
                },
            )
        yield (
            patient["patient_id"],
            {
                "drugs tried": set(patient.get("previously_tried_drugs", ())),
                "drug allergy": _to_set(patient.get("drug_allergy")),
                "age at onset": _to_set(patient.get("seizure_onset_age")),
                "drug resistance": _to_set("drug-resistant epilepsy" in patient["history"]),
                "MRI": _to_set((patient.get("mri") or "").replace("focal ", "") or None),
            },
        )
