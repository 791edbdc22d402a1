"""Seeded archives whose patients have several differing EEGs."""

import datetime

HISTORY = [
    "History of seizures.", "No history of seizures.", "Evaluate for seizures.", "Known epilepsy.",
    "Mother has epilepsy.", "No family history of seizures.", "Prior stroke.", "No stroke.",
    "Possible stroke.", "Remains comatose.", "Prior EEG showed spikes.", "Head rocking at night.",
    "Severe migraine.",
]  # fmt: skip
DRUGS = [
    "Keppra.",
    "None.",
    "Lorazepam, Keppra (held).",
    "Dilantin was stopped.",
    "Allergic to Keppra.",
]
FINDINGS = [
    "Left temporal spikes.", "Right frontal spikes and sharp waves.", "No spikes.", "Possible spikes.",
    "No epileptiform discharges.", "Left and right temporal sharp waves in sleep.", "Left LPDs.",
    "No LPDs.", "Diffuse slowing.", "No focal slowing.", "Left temporal slowing.", "No PDR.",
    "The PDR is 7 Hz.", "The PDR is 7-9 Hz.", "The PDR is 10 Hz.", "Two seizures were recorded.",
    "No seizures were recorded.", "Photic stimulation was not performed.", "Sleep was not obtained.",
    "Photic stimulation produced no photoparoxysmal response.", "A photoparoxysmal response is seen.",
    "Rocking of the head is seen.", "No head rocking.", "The head turns; rocking follows.",
    "3 Hz generalized spike and wave.", "This is a 45 minute EEG.",
    "This is a 36 hour EEG.",
]  # fmt: skip
IMPRESSIONS = [
    "Normal EEG.",
    "Abnormal EEG.",
    "Abnormal EEG due to left temporal spikes.",
    "Consistent with epilepsy.",
]


def report(rng, number, patients):
    sections = {
        "CLINICAL HISTORY": rng.sample(HISTORY, rng.randint(0, 2)),
        "MEDICATIONS": rng.sample(DRUGS, rng.randint(0, 1)),
        "DESCRIPTION": rng.sample(FINDINGS, rng.randint(1, 6)),
        "IMPRESSION": rng.sample(IMPRESSIONS, rng.randint(0, 1)),
    }
    patient = rng.randrange(patients)
    day = datetime.date(2020, 1, rng.randint(1, 28))
    return {
        "report_id": f"R{number}",
        "patient_id": f"P{patient}",
        "text": "\n".join(
            f"{name}: {' '.join(lines)}" for name, lines in sections.items() if lines
        ),
        "date": day.isoformat() if rng.random() < 0.9 else None,
        "age": rng.choice([None, 5, 17.5, 18, 39, 40, 80]),
        "sex": [None, "female", "male"][patient % 3],
        "site": rng.choice(["north", "South"]),
        "bed": str(rng.randint(1, 9)),
    }


def archive(rng, size, patients):
    return [report(rng, number, patients) for number in range(size)]
