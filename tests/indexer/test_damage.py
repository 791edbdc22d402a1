"""Damage gives an error and never a wrong answer, and no job copies or hides it."""

import errno
import json
import os
import random
import shutil
from contextlib import nullcontext

import numpy as np
import pytest

import mercury
from mercury.indexer.format import array_file
from mercury.indexer.format.array_file import ArrayFile, serialize_arrays, to_stream
from mercury.indexer.format.checksums import DamagedIndexError
from mercury.indexer.reader import precomputed_hits
from tests import generated
from tests.indexer.feeds import index_items, list_patients, make_merge, make_records

BLOCK_BYTES = 512
QUESTIONS = ("slowing without spikes", "PDR < 8 Hz in women", '"temporal"')


@pytest.fixture(autouse=True, scope="module")
def use_small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(array_file, "_BLOCK_BYTES", BLOCK_BYTES)
        yield


@pytest.fixture(scope="module")
def original(tmp_path_factory, use_small_blocks):
    """An index with every kind of file."""
    directory, records = (
        tmp_path_factory.mktemp("index"),
        generated.archive(random.Random(0), 42, 25),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(precomputed_hits, "MIN_PRECOMPUTED_REPORTS", 30)
        patch.setattr(precomputed_hits, "_MIN_MENTIONS_PER_REPORT", 0.3)
        mercury.build_index(records[:40], directory)
    mercury.remove(directory, patients="removed", force=True)
    index_items(directory, make_merge("retired", records[0]["patient_id"]))
    mercury.build_index(make_records(1, patient_id=records[0]["patient_id"]), directory)
    return directory


@pytest.fixture
def directory(original, tmp_path):
    return shutil.copytree(original, tmp_path / "index")


def zero_block(path, offset):
    """Return whether any byte changed."""
    data = path.read_bytes()
    block = data[offset : offset + BLOCK_BYTES]
    path.write_bytes(data[:offset] + bytes(len(block)) + data[offset + len(block) :])
    return any(block)


def test_no_zeroed_block_gives_a_wrong_answer(directory):
    index = mercury.open_index(directory)
    criteria = [index.parse(question) for question in QUESTIONS]

    def compute_answers():
        index = mercury.open_index(directory)
        return [index.search(each, 3).to_dict() for each in criteria]

    expected, error_count, case_count = compute_answers(), 0, 0
    del index
    for path in sorted({*directory.glob("*-*.bin"), directory / "manifest.json"}):
        data = path.read_bytes()
        # These are read whole under one checksum, so one block stands for all.
        is_monolithic = path.name.startswith(("tagger", "lexicon", "manifest", "previous"))
        for offset in [len(data) // 2] if is_monolithic else range(0, len(data), BLOCK_BYTES):
            if zero_block(path, offset):
                case_count += 1
                assert offset % 4096 or mercury.verify_index(directory) == [path.name]
                try:
                    assert compute_answers() == expected
                except DamagedIndexError as error:
                    assert path.name in str(error)
                    error_count += 1
            path.write_bytes(data)
    assert case_count > error_count > 20


def test_reads_by_row_verify_exactly_the_blocks_that_they_touch():
    values = np.arange(1, 10_001).astype("S7")  # some rows straddle two blocks
    data = bytearray(b"".join(serialize_arrays(to_stream({"values": values}))))
    data[2 * BLOCK_BYTES : 3 * BLOCK_BYTES] = bytes(BLOCK_BYTES)
    for row in range(130, 240):
        is_damaged = 7 * row + 6 >= 2 * BLOCK_BYTES and 7 * row < 3 * BLOCK_BYTES
        for method, arguments in (("read_rows", [np.array([row])]), ("read_range", [row, row + 1])):
            with pytest.raises(DamagedIndexError) if is_damaged else nullcontext():
                assert getattr(ArrayFile(bytes(data)), method)("values", *arguments) == values[row]


def test_no_job_copies_a_damaged_block(directory):
    path = max(directory.glob("segment-*"), key=lambda each: each.stat().st_size)
    patient_id, data = list_patients(directory)[-1], path.read_bytes()
    for offset in range(0, len(data), 8 * BLOCK_BYTES):
        assert zero_block(path, offset)
        with pytest.raises(DamagedIndexError):
            mercury.remove(directory, patients=patient_id)
        assert mercury.verify_index(directory) == [path.name]
        path.write_bytes(data)


def delete_file(path):
    path.unlink()


def edit_digit(path):
    path.write_text(path.read_text().replace('"generation": ', '"generation": 1'))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("manifest.json", delete_file),
        ("manifest.json", edit_digit),
        ("manifest.json", lambda path: path.write_text("")),
        ("removals-*", lambda path: zero_block(path, 0)),
    ],
)
def test_jobs_refuse_and_a_rebuild_recovers(directory, pattern, damage):
    secret = mercury.open_index(directory).snapshot.manifest.secret
    [path] = directory.glob(pattern)
    damage(path)
    files = set(directory.iterdir())
    with pytest.raises(mercury.MercuryError, match=f"{path.name} is damaged or missing"):
        mercury.build_index(make_records(1), directory)
    assert set(directory.iterdir()) == files and mercury.verify_index(directory) == [path.name]
    with pytest.raises(mercury.JobStopped, match="would be dropped"):
        mercury.build_index(make_records(1), directory, rebuild=True)
    records = [*make_records(1), *make_records(1, first=1, patient_id="removed")]
    assert mercury.build_index(records, directory, rebuild=True, force=True).excluded == 1
    assert mercury.verify_index(directory) == []
    assert mercury.open_index(directory).snapshot.manifest.secret == secret


def test_the_stored_reports_outlive_the_manifest(directory):
    patient_ids = list_patients(directory)
    (directory / "manifest.json").unlink()
    mercury.build_index(None, directory, rebuild=True)
    assert list_patients(directory) == patient_ids


def test_without_the_recovery_file_only_force_goes_on(directory):
    for name in ("manifest.json", "recovery.bin"):
        (directory / name).unlink()
    with pytest.raises(mercury.MercuryError, match="removed patients may return"):
        mercury.build_index(make_records(1), directory, rebuild=True)
    assert mercury.build_index(make_records(1), directory, rebuild=True, force=True).warnings


@pytest.mark.parametrize(
    "arguments", [["index", "--rebuild"], ["remove", "--patient", "x", "--force"], ["rollback"]]
)
def test_json_answers_when_the_disk_is_full(directory, command, monkeypatch, arguments):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    status, output, errors = command(*arguments, "--index", directory, "--json")
    assert (status, errors.count("\n")) == (1, 1) and json.loads(output)["published"] is False
