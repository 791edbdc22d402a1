import pytest

from mercury.indexer.reports import Rejection, SourceRecord, Truncation
from mercury.indexer.sources import SourceOptions, read_sources


class ReadResult:
    def __init__(self, results):
        self.items = list(results)
        self.found = self.get_items(SourceRecord)
        self.rejections = self.get_items(Rejection)
        self.truncations = self.get_items(Truncation)
        self.reports = [found.report for found in self.found]
        self.reasons = [rejection.why for rejection in self.rejections]
        self.reasons += [truncation.reason for truncation in self.truncations]

    def get_items(self, item_type):
        return [item for item in self.items if isinstance(item, item_type)]

    def get_fields(self, *names):
        return [tuple(getattr(report, name) for name in names) for report in self.reports]

    @property
    def only_report(self):
        assert self.reasons == []
        (report,) = self.reports
        return report

    @property
    def only_reason(self):
        assert self.reports == []
        (reason,) = self.reasons
        return reason


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def read_paths():
    def read_paths(*paths, excluded_directory=None, **options):
        return ReadResult(read_sources(paths, SourceOptions(**options), excluded_directory))

    return read_paths
