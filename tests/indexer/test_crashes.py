"""After a job fails or is killed, the index gives exactly the old cohort or the new one."""

import errno
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import mercury
from mercury.indexer.reader import precomputed_hits
from mercury.indexer.sources import SourceOptions, read_records
from mercury.indexer.writer import jobs
from mercury.indexer.writer.builder import Resources
from mercury.indexer.writer.spool import Spool
from tests import generated
from tests.indexer.killing import get_ranking, kill_jobs

OLD = generated.archive(random.Random(0), 60, 30)
CHANGED = [generated.report(random.Random(number), number, 40) for number in range(57, 62)]
WRITES = [
    (os, "fsync"),
    (Path, "replace"),
    (Path, "touch"),
    (Path, "unlink"),
    (Spool, "add_documents"),
    (Spool, "add_inputs"),
]


def index_records(directory, records, **options):
    resources = Resources(
        batch_characters=options.pop("batch", 1200), **options.pop("resources", {})
    )
    return jobs.index_reports(
        directory,
        read_records(records, SourceOptions()),
        resources=resources,
        force=True,
        **options,
    )


@pytest.mark.parametrize(
    "job",
    [
        lambda directory: index_records(directory, CHANGED),
        lambda directory: index_records(directory, CHANGED, rebuild=True),
        lambda directory: mercury.remove(directory, patients=get_ranking(directory)[0][0]),
        mercury.rollback,
    ],
    ids=["update", "rebuild", "remove", "rollback"],
)
def test_a_failure_at_every_write_step(tmp_path, monkeypatch, job):
    index_records(tmp_path / "old", OLD[:50])
    index_records(tmp_path / "old", OLD[50:])
    monkeypatch.setattr(precomputed_hits, "MIN_PRECOMPUTED_REPORTS", 1)
    monkeypatch.setattr(precomputed_hits, "_MIN_MENTIONS_PER_REPORT", 1)
    job(shutil.copytree(tmp_path / "old", tmp_path / "new"))
    old, new, left = get_ranking(tmp_path / "old"), get_ranking(tmp_path / "new"), []
    assert old != new
    for failing in itertools.count():
        directory, steps = shutil.copytree(tmp_path / "old", tmp_path / "trial"), itertools.count()

        def inject_failure(write, steps=steps, failing=failing):
            def step(*arguments, **options):
                if next(steps) == failing:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return write(*arguments, **options)

            return step

        with monkeypatch.context() as patch, suppress(OSError):
            for owner, name in WRITES:
                patch.setattr(owner, name, inject_failure(getattr(owner, name)))
            job(directory)
        left.append([old, new].index(get_ranking(directory)))
        assert mercury.verify_index(directory) == []
        if left[-1] == 0:
            job(directory)
            assert get_ranking(directory) == new
        shutil.rmtree(directory)
        if next(steps) <= failing:
            break
    assert left == sorted(left) and left.count(0) > 4 and left.count(1) > 2


def test_a_full_disk_gets_one_line_and_leaves_the_index(tmp_path, sample):
    resource = pytest.importorskip("resource")
    index_records(tmp_path, OLD)
    old = get_ranking(tmp_path)
    job = subprocess.run(
        [sys.executable, "-m", "mercury", "index", sample / "reports.jsonl", "--index", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (job.returncode, job.stderr.count("\n")) == (1, 1) and "free space" in job.stderr
    assert get_ranking(tmp_path) == old
    assert not list(tmp_path.glob("scratch-*"))


def test_jobs_killed_at_random_moments(tmp_path):
    assert kill_jobs(tmp_path, 5).total() == 5


def test_readers_never_fail_while_a_writer_publishes_nonstop(tmp_path):
    states = []
    for records in (OLD[:10], CHANGED):
        index_records(tmp_path, records, rebuild=True)
        states.append(get_ranking(tmp_path))

    def publish_versions():
        for records in [OLD[:10], CHANGED] * 15:
            index_records(tmp_path, records, rebuild=True)

    writer, seen = threading.Thread(target=publish_versions), set()
    writer.start()
    while writer.is_alive():
        seen.add(states.index(get_ranking(tmp_path)))
    assert seen == {0, 1}


def test_a_cluster_that_loses_a_worker_gives_the_same_index(tmp_path):
    distributed = pytest.importorskip("distributed")
    records = generated.archive(random.Random(1), 300, 200)
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**settings, local_directory=tmp_path) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_midway(stage, done, total):
            if stage == "Annotating" and done > 100 and victims:
                os.kill(victims.pop(), 9)

        index_records(
            tmp_path / "cluster",
            records,
            resources={"scheduler": cluster.scheduler_address, "progress": kill_midway},
        )
    index_records(tmp_path / "here", records)
    assert not victims
    ours, theirs = (
        json.loads((tmp_path / name / "manifest.json").read_text())["segments"]
        for name in ("here", "cluster")
    )
    assert [s["arrays"]["sha256"] for s in ours] == [s["arrays"]["sha256"] for s in theirs]


def test_a_cluster_with_no_workers_says_so(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("mercury.indexer.writer.workers.WORKER_TIMEOUT_SECONDS", 0.2)
    records = [{"report_id": "r", "patient_id": "p", "text": "IMPRESSION: Normal EEG."}]
    settings = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**settings) as cluster,
        pytest.raises(mercury.MercuryError, match="has no workers"),
    ):
        mercury.build_index(records, tmp_path, scheduler=cluster.scheduler_address)
