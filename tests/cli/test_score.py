import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from crowdkit.cli import main

NWPU_PREDICTIONS = "0031 3 3 0 106 0 500 500\n0032 0\n"
NWPU_TRUTH = "0032 0\n0031 2 0 0 2 9 1 100 0 2 9 1\n"
CSV_PREDICTIONS = "image,x,y,score\n0031.jpg,3,0,0.9\n0031.jpg,106,0,0.8\n0031.jpg,500,500,0.1\n32,,,\n"
CSV_TRUTH = "image,x,y\nval\\0031.JPG,0,0\nval\\0031.JPG,100,0\n32,,\n"


@pytest.fixture
def score(tmp_path, monkeypatch, capsys):
    def run(predictions, truth, *flags):
        Path("found.txt").write_text(predictions)
        Path("truth.txt").write_text(truth)
        return main(["score", "found.txt", "truth.txt", *flags]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("truth", [NWPU_TRUTH, CSV_TRUTH])
@pytest.mark.parametrize("predictions", [NWPU_PREDICTIONS, CSV_PREDICTIONS])
def test_each_argument_in_each_format(score, predictions, truth):
    status, out, _ = score(predictions, truth, "--json")
    scores = json.loads(out)
    assert status == 0
    assert [scores[key] for key in ("images", "mae", "f1_4px", "f1_8px", "recall_8px")] == [
        2,
        0.5,
        0.4,
        0.8,
        1,
    ]
    assert (scores.get("f1_small"), scores.get("f1_large")) == (
        (0, 0.8) if truth == NWPU_TRUTH else (None, None)
    )
    assert scores.get("nap_0.10") == (1 if predictions == CSV_PREDICTIONS else None)


def test_the_table(score):
    rows = dict(line.split() for line in score(NWPU_PREDICTIONS, NWPU_TRUTH)[1].splitlines())
    assert (rows["true_positives_large"], rows["f1_large"]) == ("2", "0.8000")


@pytest.mark.parametrize(
    ("predictions", "truth", "message"),
    [
        (NWPU_TRUTH, NWPU_PREDICTIONS, "swapped"),
        (CSV_TRUTH, CSV_PREDICTIONS, "swapped"),
        ("0032 0\n", NWPU_TRUTH, "truth.txt, line 2: image '0031' is not in found.txt"),
        (NWPU_PREDICTIONS + "9 0\n", NWPU_TRUTH, "found.txt, line 3: image '9' is not in truth.txt"),
        (
            CSV_PREDICTIONS + "31.png,,,\n",
            NWPU_TRUTH,
            "found.txt, line 6: '0031.jpg' and '31.png' could both be",
        ),
        ("image,x,y\ncam2/1.jpg,5,5\n", "image,x,y\ncam1/1.jpg,5,5\n", "is in another folder than"),
        (CSV_PREDICTIONS, CSV_TRUTH * 2, "line 6: this row repeats line 2"),
        (CSV_PREDICTIONS, CSV_TRUTH + CSV_TRUTH.split("\n", 1)[1], "repeated for val"),
        ("image,x,y\na,5,5\n", "image,x,y,rater\na,5,5,1\na,6,6,2\n", "the column rater divides"),
        ("image,x,y\na,5,5\n", "image,x,y,labels\na,5,5,1\na,60,6,2\n", "several labels: '1', '2'"),
        ("image,x,y\na,0.2,0.7\n", "image,x,y\na,400,700\n", "from 0 to 1"),
        ("image,x,y\na,400,700\n", "image;x;y\na;1.430;700\n", "could be 1430"),
        (
            "image,x,y\n" + "".join(f"a,{10 * n},50\n" for n in range(1, 9)),
            "image,x,y\n" + "".join(f"a,{200 * n},750\n" for n in range(1, 9)),
            "not percentages",
        ),
        ("", NWPU_TRUTH, "found.txt lists no images"),
    ],
)
def test_bad_input_gets_one_line(score, predictions, truth, message):
    status, out, err = score(predictions, truth)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["score", str(tmp_path / "absent.csv"), "truth.csv"]) == 2
    assert "absent.csv: No such file" in capsys.readouterr().err


def test_one_class_of_several(score):
    truth = "filename,x,y,class\na,5,5,hen\na,60,6,egg\nb,9,9,hen\n"
    scores = json.loads(score("image,x,y\na,60,7\nb,,\n", truth, "--json", "--label", "egg")[1])
    assert (scores["mae"], scores["f1_4px"]) == (0, 1)


@pytest.mark.parametrize("added", ["0031.jpg,0,1,", "0031.jpg,0,1"])
def test_a_point_added_by_hand_needs_no_score(score, added):
    corrected = CSV_PREDICTIONS + added
    scores = json.loads(score(corrected, CSV_TRUTH, "--json")[1])
    assert (scores["mae"], "nap" in scores) == (1, False)
    assert json.loads(score(CSV_TRUTH, corrected, "--json")[1])["bias"] == -1


def test_coincident_points_past_the_limit_are_refused(score):
    heap = "image,x,y\n" + "a,5,5\n" * 4000
    status, _, err = score(heap, heap)
    assert status == 2
    assert "4,000 points lie on the one at (5, 5)" in err
    assert json.loads(score(heap, "image,x,y\na,5,5\n", "--json")[1])["true_positives_4px"] == 1


@pytest.mark.slow
def test_help_needs_no_numpy_and_scoring_no_torch(tmp_path):
    (tmp_path / "p.csv").write_text(CSV_PREDICTIONS)
    code = (
        "import sys; from crowdkit.cli import main; assert 'numpy' not in sys.modules;"
        "assert main(sys.argv[1:]) == 0; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, "score", *[tmp_path / "p.csv"] * 2], check=True)


def test_raz_loc_gets_its_published_score(capsys):
    folder = Path(os.environ.get("CROWDKIT_DATA", "data"), "formats", "NWPU-Crowd")
    if not folder.is_dir():
        pytest.skip("needs NWPU-Crowd's validation truth under $CROWDKIT_DATA")
    main(["score", str(folder / "Raz_loc_val_0.5.txt"), str(folder / "val_gt_loc.txt"), "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert (scores["true_positives_large"], round(scores["f1_large"], 3)) == (111_668, 0.625)
