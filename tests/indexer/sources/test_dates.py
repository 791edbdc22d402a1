from datetime import date

import pytest

from mercury.errors import MercuryError
from mercury.indexer.sources import SourceOptions, read_records


def read_dates(dates, order=None, **cells):
    records = ({"id": "r", "mrn": "p", "text": "x", "date": cell, **cells} for cell in dates)
    return list(read_records(records, SourceOptions(date_order=order)))


@pytest.mark.parametrize(
    "cell",
    [
        *"2020-03-14 2020/3/14 20200314 20200314233000+0215 2020-03-14T23:30:00-08:00".split(),
        *"14.03.2020 3/14/20 14-Mar-20 14MAR2020:23:30:00".split(),
        "3/14/2020 11:30 PM",
        "Saturday, March 14th, 2020",
        "14 March 2020",
        "2020-03-14 12:40:13.343317 UTC",
    ],
)
def test_date_formats(cell):
    assert read_dates([cell])[0].report.date == date(2020, 3, 14)


@pytest.mark.parametrize(
    "cell", ["43904", "2020", "2020-02-30", "9999-12-31", "March", "1584144000"]
)
def test_invalid_dates_are_rejected(cell):
    assert "not a whole, real date" in read_dates([cell])[0].why


@pytest.mark.parametrize(("other", "month"), [("13/04/2020", 4), ("04/13/2020", 3)])
def test_date_order_is_inferred_from_other_dates(write_file, read_paths, other, month):
    assert read_dates(["03/04/2020", other])[0].report.date.month == month
    assert read_dates([other, "03/04/2020"])[1].report.date.month == month
    path = write_file("a.csv", f"id,mrn,text,date\n1,p,x,03/04/2020\n2,p,x,{other}\n")
    assert read_paths(path).reports[0].date.month == month


@pytest.mark.parametrize(
    "dates", [["03/04/2020"], ["13/04/2020", "03/04/2020", "04/13/2020"], ["20-03-14"]]
)
def test_an_ambiguous_date_names_the_option(dates):
    with pytest.raises(MercuryError, match=r"record \d: the date could .* --date-order dmy"):
        read_dates(dates)


def test_explicit_date_order_is_enforced():
    first, second = read_dates(["03/04/2020", "04/13/2020"], "dmy")
    assert first.report.date == date(2020, 4, 3)
    assert "does not fit --date-order dmy" in second.why


@pytest.mark.parametrize(
    ("birth_date", "years"),
    [
        ("2002-03-14", 18),
        ("2002-03-15", 17),
        ("2000-02-29", 20),
        ("3/14/45", 75),
        ("1980", 39),
        ("2020", 0),
    ],
)
def test_age_increments_on_the_birthday(birth_date, years):
    assert int(read_dates(["2020-03-14"], dob=birth_date)[0].report.age) == years
