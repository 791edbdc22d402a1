"""Kills jobs at random moments. For a long run: python -m tests.indexer.killing 200"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import mercury
from tests import generated

FORMAT_1_INDEX = Path(__file__).parent.parent / "format-1" / "index"
# The job prints a line once it has loaded, so that every kill falls in its real work.
JOB = """
import sys, mercury.indexer.writer.analyzers as analyzers, mercury.api, mercury.cli as cli
analyzers.create_analyzer(None, None)
print(flush=True)
cli.main(sys.argv[1:])
"""


def get_ranking(directory):
    cohort = mercury.open_index(directory).search("slowing without spikes", None, near=True)
    return cohort.patient_ids.tolist(), cohort.scores.tolist()


def run_with_timeout(arguments, timeout_seconds):
    """The seconds for which the job ran, and whether it was killed."""
    with subprocess.Popen(
        [sys.executable, "-c", JOB, *map(str, arguments)], stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        start = time.monotonic()
        try:
            assert job.wait(timeout_seconds) == 0
        except subprocess.TimeoutExpired:
            job.kill()
        return time.monotonic() - start, job.wait() != 0


def kill_jobs(scratch, kill_count, seed=0):
    """Kill each kind of job in turn; count how often the old and the new index were left."""
    rng, original, directory = random.Random(seed), scratch / "original", scratch / "index"
    records = generated.archive(rng, 120, 60)
    mercury.build_index(records[:80], original)
    mercury.build_index(records[80:], original)
    source = scratch / "changed.jsonl"
    source.write_text("\n".join(json.dumps(generated.report(rng, n, 70)) for n in range(100, 140)))
    jobs = [
        (original, ["index", source, "--force", "--workers", 1]),
        (original, ["index", source, "--force", "--workers", 1, "--rebuild"]),
        (original, ["remove", "--patient", get_ranking(original)[0][0]]),
        (original, ["rollback"]),
        (FORMAT_1_INDEX, ["info"]),
    ]

    def restore_index(start):
        shutil.rmtree(directory, ignore_errors=True)
        return shutil.copytree(start, directory)

    plans = []
    for start, job in jobs:
        before, arguments = get_ranking(restore_index(start)), [*job, "--index", directory]
        restore_index(start)
        seconds = run_with_timeout(arguments, 120)[0]
        plans.append((start, arguments, seconds, before, get_ranking(directory)))
        assert (plans[-1][-1] == before) == (start == FORMAT_1_INDEX)
    outcomes = Counter()
    while outcomes.total() < kill_count:
        start, arguments, seconds, before, after = plans[outcomes.total() % len(plans)]
        restore_index(start)
        was_killed = run_with_timeout(arguments, rng.uniform(0, seconds))[1]
        assert mercury.verify_index(directory) == []
        ranking = get_ranking(directory)
        assert ranking in (before, after)
        outcomes["old" if ranking == before else "new"] += was_killed
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_directory:
        print(dict(kill_jobs(Path(scratch_directory), int(sys.argv[1]))))
