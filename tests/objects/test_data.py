import numpy as np
import pytest
from PIL import Image

from crowdkit.datasets.synthetic import toy_objects
from crowdkit.datasets.synthetic.scenes.canvas import Canvas
from crowdkit.errors import InputError
from crowdkit.objects.data import ObjectsData
from crowdkit.structures import Record, Splits

SAMPLING = {
    "crop_size": 96,
    "scale": [0.8, 1.25],
    "zoom_step": None,
    "mirror": True,
    "most_boxes": 3,
    "box_jitter": 0.1,
    "borrowed": 0.3,
    "absent": 0.4,
}


def squares(path, channels, seed):
    """A record for each channel: squares of that pure colour, the first two of them boxed."""
    pixels, records = np.zeros((150, 240, 3), np.uint8), []
    corners = np.random.default_rng(seed).permutation(
        [(x, y) for x in range(5, 220, 30) for y in range(5, 130, 30)]
    )
    for channel in channels:
        own = corners[10 * channel : 10 * channel + 10].astype(np.float32)
        for x, y in own.astype(int):
            pixels[y : y + 16, x : x + 16, channel] = 255
        records.append(Record(path, own + 8, np.hstack([own, own + 16])[:2], category=str(channel)))
    Image.fromarray(pixels).save(path)
    return records


def data(records, val_fraction=0.0, **sampling):
    return ObjectsData(
        Splits(records),
        val_fraction=val_fraction,
        resize={},
        exemplar_side=[24, 32],
        tile=999,
        boxes=1,
        batch_size=8,
        sampling=SAMPLING | sampling,
        seed=0,
        workers=0,
    )


@pytest.fixture
def records(tmp_path):
    return [
        r
        for n, shown in enumerate([(0, 1), (0,), (1, 2), (2,)])
        for r in squares(tmp_path / f"{n}.png", shown, n)
    ]


@pytest.mark.parametrize("sampling", [{}, {"crop_size": None}, {"zoom_step": 1.19}])
def test_the_dots_are_exactly_the_objects_that_the_boxes_show(records, sampling):
    batches, kinds = data(records, **sampling).training_batches(), set()
    for batch in (batches[step] for step in range(8)):
        for query in batch.queries:
            image, source = (batch.images[view][0].numpy() for view in (query.view, query.support))
            centres = [source[:, int((y1 + y2) / 2), int((x1 + x2) / 2)] for x1, y1, x2, y2 in query.boxes]
            (channel,) = {centre.argmax() for centre in centres if centre.max() > 200}
            assert all(image[channel, int(y - 1e-3), int(x - 1e-3)] > 200 for x, y in query.points)
            if not len(query.points):
                assert image[channel, 16:-16, 16:-16].max() < 128
            kinds.add((query.view.path == query.support.path, len(query.points) > 0))
    assert kinds >= {(True, True), (False, True), (False, False)}


def test_an_image_is_held_out_with_all_its_classes(records):
    splits = data(records, val_fraction=0.5).splits
    assert len(splits.train + splits.val) == len(records)
    assert not {record.path for record in splits.train} & {record.path for record in splits.val}


def test_bad_labels(records, caplog):
    path, points = records[0].path, records[0].points
    with pytest.raises(InputError, match="needs a box"):
        data([Record(path, points)]).check(test=False)
    (kept,) = data([Record(path, points, np.array([[300.0, 0, 320, 20], [0, 0, 9, 9]]))]).splits.train
    assert kept.boxes.tolist() == [[0, 0, 9, 9]]
    assert "0.png. The box 300,0,320,20 lies outside" in caplog.text


def test_generated_classes_are_disjoint_and_repeat(tmp_path, monkeypatch):
    Image.new("RGBA", (30, 20), "red").save(tmp_path / "brick.png")
    first = toy_objects.read_toy_objects(6, 3, 3, 128, 60, str(tmp_path))
    train, val, test = ({record.category for record in records} for records in first.named().values())
    assert min(map(len, (train, val, test))) > 0
    assert len(train | val | test) == len(train) + len(val) + len(test)
    monkeypatch.setenv("CROWDKIT_CACHE", str(tmp_path / ".other"))
    (again, *_) = toy_objects.read_toy_objects(0, 1, 0, 128, 60, str(tmp_path)).val
    assert again.path != first.val[0].path
    assert again.path.read_bytes() == first.val[0].path.read_bytes()


def test_labels_follow_what_stays_visible():
    canvas, square = Canvas(np.zeros((60, 100, 3), np.float32), shadow=0), np.ones((20, 20, 4), np.float32)
    for x, category in ((20, 1), (30, 1), (70, 2), (72, None), (300, 1)):
        canvas.paste(square, np.array([x, 30]), np.array([1, 1]), 0, category)
    labels = canvas.labels()
    assert labels[1].points.tolist() == [[15, 30], [30, 30]]
    assert labels[1].boxes.tolist() == [[20, 20, 40, 40]]
    assert len(labels[2].points) == 0
