"""Report versions, addenda and cancellations, in any order of arrival."""

import datetime
import itertools
import random
import shutil

import pytest

import mercury
from mercury.indexer.writer import annotate
from tests.indexer.feeds import (
    INPUTS,
    index_items,
    make_cancellation,
    make_merge,
    make_version,
    read_documents,
    read_texts,
    search_matches,
)

MAY = datetime.date(2024, 5, 2)
SCENARIOS = {
    "final beats a later preliminary": (
        [make_version("r", "Final.", "final", 1), make_version("r", "Draft.", "preliminary", 2)],
        {"r": "Final."},
    ),
    "status alone orders": (
        [make_version("r", "Signed.", "final"), make_version("r", "Amended.", "corrected")],
        {"r": "Amended."},
    ),
    "time alone orders": (
        [make_version("r", "First.", hour=1), make_version("r", "Second.", hour=2)],
        {"r": "Second."},
    ),
    "an addendum under its own id": (
        [make_version("r", "Spikes."), make_version("a", "Discussed.", addendum_to="r")],
        {"r": "Spikes.\n\nADDENDUM: Discussed."},
    ),
    "an addendum that repeats the report": (
        [make_version("r", "Spikes."), make_version("r", "Spikes.\nAlso slow.", addendum_to="r")],
        {"r": "Spikes.\nAlso slow."},
    ),
    "a cancelled addendum": (
        [
            make_version("r", "Normal."),
            make_version("a", "Spikes.", addendum_to="r"),
            make_cancellation("a"),
        ],
        {"r": "Normal."},
    ),
    "a replacement": (
        [make_version("d1", "Spikes."), make_version("d2", "Normal.", replaces="d1")],
        {"d2": "Normal."},
    ),
    "two resources of one study": (
        [make_version("r", "Spikes."), make_version("d", "Spikes!", duplicate_of="r")],
        {"r": "Spikes."},
    ),
    "a cancellation without a time": (
        [make_version("r", "Spikes.", "final", 1), make_cancellation("r")],
        {},
    ),
    "the wrong patient": (
        [
            make_version("r", "Misfiled.", "final", 1, "wrong"),
            make_cancellation("r", 2, "wrong"),
            make_version("r", "Refiled.", "final", 1, "right"),
        ],
        {"r": "Refiled."},
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_order_gives_the_expected_text(tmp_path, name):
    items, expected = SCENARIOS[name]
    index_items(tmp_path / "one job", *items)
    assert read_texts(tmp_path / "one job") == expected
    for number, permutation in enumerate(itertools.permutations(items)):
        if name == "the wrong patient" and permutation[:2] == (items[2], items[0]):
            continue  # nothing orders these two, so the later job's replaces the other
        for item in permutation:
            index_items(tmp_path / str(number), item)
        assert read_texts(tmp_path / str(number)) == expected, permutation


def generate_history(rng, report_id, patient_ids):
    """One report's events in time order, and its expected (id, patient, text, date) or None."""
    events, hours, patient = [], itertools.count(1), rng.choice(patient_ids)
    state = {"id": report_id, "text": None, "is_final": False, "addenda": [], "date": None}

    def add_version(status, own_id=None, **fields):
        hour = next(hours)
        text = f"Version {hour} of {report_id}."
        date = (
            rng.choice([None, MAY + datetime.timedelta(hour)]) if status != "preliminary" else None
        )
        events.append(
            make_version(own_id or state["id"], text, status, hour, patient, date=date, **fields)
        )
        if status != "preliminary" or not state["is_final"]:
            state.update(text=text, is_final=status != "preliminary", date=date or state["date"])
        if status == "corrected" or own_id:
            state.update(addenda=[], id=own_id or state["id"])

    add_version(rng.choice(["preliminary", "final"]))
    for _ in range(rng.randrange(5)):
        kind = rng.choice(["version", "addendum", "replacement", "cancellation", "move"])
        if kind == "version":
            is_corrected = any(
                each.report.status == "corrected" for each in events if hasattr(each, "report")
            )
            add_version(
                rng.choice(["preliminary", "corrected", "corrected" if is_corrected else "final"])
            )
        elif kind == "addendum":
            hour = next(hours)
            own_id, text = (
                rng.choice([state["id"], f"{report_id}+{hour}"]),
                f"ADDENDUM: Note {hour}.",
            )
            events.append(
                make_version(own_id, text, "final", hour, patient, addendum_to=state["id"])
            )
            state["addenda"].append(text)
        elif kind == "replacement":
            add_version("final", f"{state['id']}'", replaces=state["id"])
        elif kind == "move" and patient != "removed":
            patient = rng.choice(patient_ids[1:])
            add_version("corrected")
        elif kind == "cancellation" and state["id"] == report_id:
            events.append(make_cancellation(report_id, next(hours)))
            if rng.random() < 0.5:
                return events, None
            state.update(is_final=False, addenda=[], date=None)
            add_version(rng.choice(["preliminary", "final"]))
    return events, (
        state["id"],
        patient,
        "\n\n".join([state["text"], *state["addenda"]]),
        state["date"],
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_batching_gives_the_same_index(tmp_path, seed):
    rng = random.Random(seed)
    surviving_ids = {"removed": None, "alias": None, "a": "c", "b": "c", "c": "c", "d": "d"}
    events = [make_merge("a", "b"), make_merge("b", "c"), make_merge("alias", "removed")]
    expected = set()
    for number in range(25):
        patient_ids = ["removed", "a", "b", "c", "d"] if number % 8 else ["alias", "alias"]
        history, outcome = generate_history(rng, f"r{number}", patient_ids)
        events += history
        if outcome and surviving_ids[outcome[1]]:
            expected.add((outcome[0], surviving_ids[outcome[1]], *outcome[2:]))
    for job_count in (1, 3, 6):
        directory, removal_job = tmp_path / str(job_count), rng.randrange(job_count)
        deliveries = events + rng.sample(events, 10)
        rng.shuffle(deliveries)
        for job in range(job_count):
            index_items(directory, *deliveries[job::job_count], force=True)
            if job == removal_job:
                mercury.remove(directory, patients="removed", force=True)
        documents = read_documents(directory).values()
        assert {(d.report_id, d.patient_id, d.text, d.date) for d in documents} == expected
        summary = index_items(directory, *events)
        assert summary.added == summary.updated == summary.cancelled == summary.rejected == 0


def test_unordered_versions_in_one_directory_stop_the_job(tmp_path):
    exports, directory = tmp_path / "exports", tmp_path / "index"
    exports.mkdir()
    shutil.copy(INPUTS / "full.csv", exports / "night-1.csv")
    shutil.copy(INPUTS / "amended.csv", exports / "night-2.csv")
    with pytest.raises(mercury.RejectedInput, match="no status or version time orders them"):
        mercury.build_index(exports, directory)
    assert mercury.build_index(exports, directory, later_wins=True).superseded == 1
    assert read_texts(directory)["r1"] == "IMPRESSION: Left temporal spikes."


def test_an_unordered_version_in_a_later_job_is_an_update(tmp_path):
    mercury.build_index(INPUTS / "full.csv", tmp_path)
    assert mercury.build_index(INPUTS / "amended.csv", tmp_path).updated == 1
    assert search_matches(tmp_path, "spikes") == ["p1"]


def test_an_update_erases_no_date_age_or_sex(tmp_path):
    index_items(tmp_path, make_version("r", "Spikes.", date=MAY, age=40, sex="female"))
    for expected_updates in (1, 0):
        assert index_items(tmp_path, make_version("r", "Normal.")).updated == expected_updates
    document = read_documents(tmp_path)["r"]
    assert (document.text, document.date, document.age, document.sex) == (
        "Normal.",
        MAY,
        40,
        "female",
    )
    index_items(tmp_path, make_version("r", "Normal.", patient="other"))
    document = read_documents(tmp_path)["r"]
    assert (document.date, document.age, document.sex) == (MAY, None, None)


def test_a_change_that_keeps_the_text_is_not_annotated_again(tmp_path, monkeypatch):
    index_items(tmp_path, make_version("r", "IMPRESSION: Spikes.", "preliminary"))
    monkeypatch.delattr(annotate, "_annotate_texts")
    index_items(tmp_path, make_version("r", "IMPRESSION: Spikes.", "final", date=MAY))
    index_items(tmp_path, make_merge("p1", "p2"))
    assert search_matches(tmp_path, "spikes in 2024") == ["p2"]


def test_the_sources_clock_time_outranks_the_texts(tmp_path):
    text = "Start time: 08:00\nIMPRESSION: Normal EEG."
    index_items(tmp_path, make_version("r", text, date=MAY, start_time=datetime.time(14, 30)))
    [segment] = mercury.open_index(tmp_path).snapshot.segments
    assert segment.arrays["start_minutes"].tolist() == [14 * 60 + 30]


def test_other_notes_are_searchable_and_are_no_eegs(tmp_path):
    spikes, normal = "IMPRESSION: Left temporal spikes.", "IMPRESSION: Normal EEG."
    days = [MAY + datetime.timedelta(n) for n in range(3)]
    index_items(
        tmp_path,
        *(make_version(f"n{day}", spikes, patient="notes", date=day, is_eeg=False) for day in days),
        make_version("m0", normal, patient="mixed", date=days[0], is_eeg=False),
        make_version("m1", spikes, patient="mixed", date=days[1]),
        make_version("m2", normal, patient="mixed", date=days[2]),
    )
    assert search_matches(tmp_path, "spikes") == ["mixed", "notes"]
    assert search_matches(tmp_path, "at least two EEGs") == ["mixed"]
    assert search_matches(tmp_path, "at least three EEGs") == []
    assert search_matches(tmp_path, "spikes on the first EEG") == ["mixed"]
    assert search_matches(tmp_path, "spikes on at least two EEGs") == []


@pytest.mark.parametrize("nights", [(1, 2), (2, 1)])
def test_an_hl7_addendum_joins_its_report(tmp_path, nights):
    for night in nights:
        mercury.build_index(INPUTS / f"mdm-addendum-night{night}.hl7", tmp_path)
    [text] = read_texts(tmp_path).values()
    assert "Left temporal spikes" in text and text.endswith("with the referring physician.")
    assert search_matches(tmp_path, "spikes") == ["100"]


@pytest.mark.parametrize(
    "extra_cells",
    [("status", "preliminary", "final"), ("last_updated", "2024-05-02", "2024-05-03")],
)
def test_a_status_or_version_time_orders_two_files(tmp_path, extra_cells):
    column, earlier, later = extra_cells
    exports = tmp_path / "exports"
    exports.mkdir()
    for name, value in (("amended.csv", later), ("full.csv", earlier)):
        header, *rows = (INPUTS / name).read_text().splitlines()
        (exports / name).write_text(
            f"{header},{column}\n" + "".join(f"{row},{value}\n" for row in rows)
        )
    assert mercury.build_index(exports, tmp_path / "index").superseded == 1
    assert search_matches(tmp_path / "index", "spikes") == ["p1"]
