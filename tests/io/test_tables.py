import csv

import pytest

from crowdkit.errors import InputError
from crowdkit.io.tables import read_table, write_csv


@pytest.mark.parametrize("text", ["=1+1", "+a", "-3", "@b", "'=c", "''-", "'plain", 'a,"b"\nc', "café"])
def test_text_stays_text_and_reads_back(tmp_path, text):
    path = tmp_path / "table.csv"
    write_csv(path, [{"name": text, "value": -1.5}])
    with path.open(encoding="utf-8") as file:
        [row] = csv.DictReader(file)
    assert row["name"][0] not in "=+-@"
    assert row["value"] == "-1.5"
    assert read_table(path, ["name"]).columns == {"name": [text]}


def test_rows_may_have_different_keys(tmp_path):
    write_csv(tmp_path / "table.csv", iter([{"a": 1}, {"b": 2, "a": None}]))
    assert (tmp_path / "table.csv").read_text() == "a,b\n1,\n,2\n"


def read_numbers(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "table.csv", ["x", "y"]).numbers("x", "y").tolist()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffx,y\r\n1.5,2.125\r\n",
        "x;y\n1,5;2,125\n",
        'x,y\n"1,5","2,125"\n',
        "x\ty\n1.5\t2.125",
        'Gate 3, Monday\n\n Y , note, "X"\n,,\n2.125 , "a, b", 1.5\n\n',
        "X (px),center y\n1.5,2.125\n",
        "sep=;\nx;y;\nx;y;\n1.5;2.125;\n",
    ],
)
def test_as_people_save_it(tmp_path, content):
    assert read_numbers(tmp_path, content) == [[1.5, 2.125]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n", "no header row with the columns x, y"),
        ("x,y,X\n1,2,3\n", "line 1: two columns"),
        ("title\nx,y\n1,2\n\n3", "line 5: 1 cells.*cut short"),
        ("x,y\n1,5,2,5\n", "line 2: 4 cells"),
        ("x,y\n1,2\n3,nan\n", "line 3: y is 'nan'"),
        ('x,y\n"1,234",2\n', "line 2: x is '1,234', which could be 1234"),
        ("x;y\n1.234;2,5\n", "line 2: x is '1.234', which could be 1234"),
        ("x;y\n412;96\n1.430;1.101\n", "line 3: x is '1.430', which could be 1430"),
        ("x,y\n412,1.101\n", "line 2: y is '1.101', which could be 1101"),
        ("title\nx,why\n1,2\n", "line 2: the header 'x,why' has no column y"),
        ('x,y,note\n1,2,"tall\n3,4,\n', "line 2: .*quotation"),
        ("x,y\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_problems_are_located(tmp_path, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_numbers(tmp_path, content)


def test_three_decimals_are_not_thousands(tmp_path):
    assert read_numbers(tmp_path, "x;y\n412.500;1.250\n") == [[412.5, 1.25]]
