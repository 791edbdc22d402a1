"""An index that release 0.1.0 wrote. Every later release must open it whole; never write it again."""

import errno
import hashlib
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import filelock
import pytest

import mercury
from mercury.indexer.writer import upgrade
from mercury.negation.methods import read_model

FIXTURE = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())
NEW_REPORT = {"report_id": "new", "patient_id": "P1", "text": "Hypsarrhythmia."}


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(FIXTURE / "index", tmp_path / "index")


def read_manifest(directory):
    return json.loads((directory / "manifest.json").read_text())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.suffix != ".lock"}


def assert_whole(index):
    reports = [report for patient_id in index.patient_ids() for report in index.reports(patient_id)]
    assert {report["report_id"]: report["text"] for report in reports} == EXPECTED["texts"]
    assert "spike" in index.search("spikes").patients[0].evidence[0].sentence


def test_the_released_cohorts_keep_their_patients(directory):
    """Tiers and scores follow today's annotator: a report that contradicts itself is `possible`."""
    index = mercury.open_index(directory)
    for question, rows in EXPECTED["answers"].items():
        assert set(index.search(question, None).patient_ids) == {row[0] for row in rows}, question


def test_opening_migrates_it(directory):
    assert mercury.verify_index(directory) == []
    before = read_manifest(directory)
    assert_whole(mercury.open_index(directory))
    after = read_manifest(directory)
    assert (after["format"], after["secret"]) == (2, before["secret"])
    assert mercury.verify_index(directory) == []
    assert len(list(directory.glob("segment-*"))) == len(list(directory.glob("lexicon-*"))) == 1


def test_the_command_line_announces_the_migration_once(directory, command):
    status, _, errors = command("search", "spikes", "--index", directory)
    assert status == 0 and "Migrating" in errors
    assert command("search", "spikes", "--index", directory)[2] == ""


def test_it_takes_an_update_and_a_rebuild(directory):
    assert mercury.build_index(NEW_REPORT, directory).reannotated == len(EXPECTED["texts"])
    assert mercury.open_index(directory).search("hypsarrhythmia").patient_ids.tolist() == ["P1"]
    assert mercury.build_index(None, directory, rebuild=True).reports == len(EXPECTED["texts"]) + 1


def test_it_takes_a_removal(directory):
    assert mercury.remove(directory, reports="R0").reports == len(EXPECTED["texts"]) - 1


def test_the_sites_tagger_and_lexicon_rows_are_kept(directory):

    tagger, manifest = read_model("none"), read_manifest(directory)
    (directory / manifest["tagger"]["name"]).write_bytes(tagger)
    manifest["tagger"] |= {"size": len(tagger), "sha256": hashlib.sha256(tagger).hexdigest()}
    row = {"concept": "swaying", "type": "event", "parents": "", "implies": "", "terms": "rocking"}
    manifest |= {"negation": "site.onnx", "own_concepts": [row]}
    (directory / "manifest.json").write_text(json.dumps(manifest))
    index = mercury.open_index(directory)
    assert (index.info().negation, index.snapshot.config.tagger) == ("site.onnx", tagger)
    assert index.search("swaying").patients[0].evidence[0].text.lower() == "rocking"


def test_concurrent_openers_migrate_it_once(directory):
    generation = read_manifest(directory)["generation"]
    with ThreadPoolExecutor(3) as pool:
        indexes = list(pool.map(mercury.open_index, [directory] * 3))
    assert {index.snapshot.manifest.generation for index in indexes} == {generation + 1}


@pytest.mark.parametrize("cause", ["read-only", "another owner"])
def test_an_index_that_is_not_ours_to_write_is_migrated_in_memory(directory, monkeypatch, cause):
    def raise_read_only(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    before = read_files(directory)
    if cause == "read-only":
        monkeypatch.setattr(filelock.FileLock, "acquire", raise_read_only)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: directory.stat().st_uid + 1)
    index = mercury.open_index(directory)
    assert_whole(index)
    assert not index.refresh() and read_files(directory) == before
    monkeypatch.setattr(upgrade, "MAX_IN_MEMORY_REPORTS", 5)
    with pytest.raises(mercury.MercuryError, match="as its owner, run once"):
        mercury.open_index(directory)


def test_a_damaged_index_is_not_migrated(directory):
    path = directory / read_manifest(directory)["segments"][0]["dead"]["name"]
    path.write_bytes(b"\x07" + path.read_bytes()[1:])
    with pytest.raises(mercury.MercuryError, match=f"{path.name} is damaged"):
        mercury.open_index(directory)
    assert read_manifest(directory)["format"] == 1


def test_a_failure_at_any_write_leaves_an_index_that_opens_whole(tmp_path, monkeypatch):
    formats, fsync = [], os.fsync
    for failing_call in itertools.count():
        directory = shutil.copytree(FIXTURE / "index", tmp_path / str(failing_call))
        calls = itertools.count()

        def fail_once(descriptor, calls=calls, failing_call=failing_call):
            if next(calls) == failing_call:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        with monkeypatch.context() as patch, suppress(OSError):
            patch.setattr(os, "fsync", fail_once)
            mercury.open_index(directory)
        formats.append(read_manifest(directory)["format"])
        assert mercury.verify_index(directory) == []
        assert_whole(mercury.open_index(directory))
        if next(calls) <= failing_call:
            break
    assert formats == sorted(formats) and formats.count(1) > 3 and formats.count(2) > 1
