import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import mercury

VALID_RECORD = '{"report_id": "r", "patient_id": "p", "text": "Spikes."}\n'


@pytest.fixture
def index_directory(sample_index):
    return sample_index.snapshot.directory


def test_search_shows_the_reading_the_count_and_the_evidence(command, index_of):
    index = index_of(
        "IMPRESSION: Left \x1b[2Jtemporal slowing. No spikes.", "IMPRESSION: Slowing and spikes."
    )
    status, stdout, _ = command(
        "search", "slowing without spikes", "--index", index.snapshot.directory
    )
    assert status == 0
    for line in (
        "include  slowing",
        "exclude  spike",
        "Cohort: 1 patient (1 report)",
        '"No spikes." (R0, impression, cue "No")',
    ):
        assert line in stdout
    assert "\x1b" not in stdout


def test_json_is_what_python_gives_and_its_criteria_run_again(
    command, index_directory, sample_index, tmp_path
):
    response = json.loads(
        command("search", "LPDs", "--index", index_directory, "--format", "json", "--limit", 2)[1]
    )
    assert response == json.loads(json.dumps(sample_index.search("LPDs", 2).to_dict()))
    (tmp_path / "criteria.json").write_text(json.dumps(response["criteria"], indent=2))
    (tmp_path / "ids.txt").write_text("B079\nA002\n0099\n")
    status, stdout, stderr = command(
        "search",
        "--criteria",
        tmp_path / "criteria.json",
        "--population",
        tmp_path / "ids.txt",
        "--index",
        index_directory,
        "--format",
        "csv",
    )
    assert (status, [line.split(",")[0] for line in stdout.splitlines()]) == (
        0,
        ["patient_id", "B079"],
    )
    assert "not in the index: 0099" in stderr


def test_why_and_an_empty_cohort_succeed(command, index_directory):
    status, stdout, _ = command(
        "search", "hypsarrhythmia in men over 110", "--index", index_directory, "--why", "A002"
    )
    assert status == 0 and "A002: not in the cohort" in stdout and "other value; 31 years" in stdout


def test_jobs_report_in_json(command, tmp_path):
    (tmp_path / "in.jsonl").write_text(VALID_RECORD + "{broken\n")
    job = ("index", tmp_path / "in.jsonl", "--index", tmp_path / "index", "--json")
    status, stdout, _ = command(*job)
    assert (status, json.loads(stdout)["published"], json.loads(stdout)["rejected"]) == (
        2,
        False,
        1,
    )
    status, stdout, _ = command(*job, "--skip-bad")
    assert (status, json.loads(stdout)["added"]) == (0, 1)
    assert json.loads(command("info", *job[2:])[1])["reports"] == 1
    next((tmp_path / "index").glob("segment-*")).write_text("damaged")
    status, stdout, _ = command("verify", *job[2:])
    assert (status, json.loads(stdout)["sound"]) == (1, False)


def test_annotate_copies_each_row(command, tmp_path):
    rows = [{"id": 1, "text": "No spikes.", "start": 3, "end": 9}, {"text": "No spikes.", "age": 4}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    span, whole = map(json.loads, command("annotate", tmp_path / "rows.jsonl")[1].splitlines())
    assert span == rows[0] | {
        "assertion": "absent",
        "historical": False,
        "section": "description",
        "cue": {"start": 0, "end": 2},
    }
    assert whole["scopes"] == [{"start": 0, "end": 9, "assertion": "absent", "historical": False}]
    assert (whole["age"], whole["concepts"][0]["concept"]) == (4, "spike")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("index nowhere --index new", "nowhere"),
        ("index broken.jsonl --index new", "line 2"),
        ("index columns.csv --index new", "text"),
        ("index empty --index new", "no usable report"),
        ("index --index new", "name a source"),
        ("index good.jsonl --index new --negation good.jsonl", "model"),
        ("index good.jsonl --index good.jsonl", "not a Mercury index"),
        ("search spikes --index new", "no index at new"),
        ("search '' --index INDEX", "the question is empty"),
        ("search spikes", "--index"),
        ("search spikes --index INDEX --export out.pdf", ".csv or .xlsx"),
        ("search spikes --index INDEX --why nobody", "no patient"),
        ("remove --index INDEX --patient nobody", "not in the index"),
        ("annotate broken.jsonl", "line 2"),
        ("evaluate --index INDEX --queries columns.csv --qrels good.jsonl", "columns.csv"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(
    command, index_directory, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    files = {
        "good.jsonl": VALID_RECORD,
        "broken.jsonl": VALID_RECORD + '{"text": "Secret\n',
        "columns.csv": "report_id,patient_id,name\nr,p,Secret\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "empty").mkdir()
    status, _, stderr = command(
        *({"INDEX": index_directory, "''": ""}.get(word, word) for word in arguments.split())
    )
    assert (status, stderr.count("\n")) == (2, 1)
    assert cause in stderr and "Secret" not in stderr
    assert {path.name for path in tmp_path.iterdir()} == {*files, "empty"}


def test_help_and_import_load_nothing_heavy():
    check = "import sys, mercury, mercury.cli\ntry: mercury.cli.main(['--help'])\nexcept SystemExit: print(sorted({'numpy', 'onnxruntime', 'flask', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).endswith("[]\n")
    assert all(getattr(mercury, name) for name in mercury.__all__)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_nothing_is_written_outside_the_index_and_no_connection_is_opened(sample, tmp_path):
    home_directory, index, trace = tmp_path / "home", tmp_path / "index", tmp_path / "trace"
    home_directory.mkdir()
    bare = {"HOME": str(home_directory), "PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    watch = [
        "strace",
        "-f",
        "-qq",
        "-A",
        "-o",
        trace,
        "-e",
        "trace=%network,openat,creat,mkdir,mkdirat",
    ]
    for arguments in (["index", sample / "reports.jsonl"], ["search", "spikes without slowing"]):
        subprocess.run(
            [*watch, sys.executable, "-m", "mercury", *arguments, "--index", index],
            env=bare,
            cwd=home_directory,
            check=True,
            capture_output=True,
        )
    calls = trace.read_text().splitlines()
    writes = [call for call in calls if re.search(r"O_WRONLY|O_RDWR|O_CREAT|mkdir|creat\(", call)]
    assert writes and [call for call in writes if str(index) not in call] == []
    assert [call for call in calls if "AF_INET" in call] == []
    assert list(home_directory.iterdir()) == []
