from importlib.resources import files
from pathlib import Path

import pytest

import mercury
from mercury.cli import main

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """Third-party data sets in ../shared/data; the test is skipped if they are absent."""
    data = ROOT.parent / "shared" / "data"
    if not data.is_dir():
        pytest.skip("../shared/data is absent")
    return data


@pytest.fixture(scope="session")
def sample():
    return Path(str(files("mercury").joinpath("data/sample")))


@pytest.fixture(scope="session")
def sample_index(sample, tmp_path_factory):
    index_directory = tmp_path_factory.mktemp("sample") / "index"
    mercury.build_index(sample / "reports.jsonl", index_directory)
    return mercury.open_index(index_directory)


@pytest.fixture(scope="session")
def hospital_index(sample, tmp_path_factory):
    index_directory = tmp_path_factory.mktemp("hospital") / "index"
    mercury.build_index(sample / "hospital.jsonl", index_directory)
    return mercury.open_index(index_directory)


@pytest.fixture
def index_of(tmp_path):
    """Index texts, each its own patient P0, P1, ..., or whole records."""

    def build_index(*reports, **options):
        records = [
            {"report_id": f"R{n}", "patient_id": f"P{n}"}
            | ({"text": report} if isinstance(report, str) else report)
            for n, report in enumerate(reports)
        ]
        mercury.build_index(records, tmp_path / "index", rebuild=True, force=True, **options)
        return mercury.open_index(tmp_path / "index")

    return build_index


@pytest.fixture
def command(capsys):
    """Run `mercury` in this process: its exit status, standard output and standard error."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as raised:
            main([str(argument) for argument in arguments])
        return raised.value.code, *capsys.readouterr()

    return run_command
