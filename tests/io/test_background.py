from threading import Event

import pytest

from crowdkit.io.background import WriteBehind, read_ahead


def test_exactly_one_item_is_read_ahead():
    made, second = [], Event()

    def make():
        for number in range(5):
            made.append(number)
            if number == 1:
                second.set()
            yield number

    items = read_ahead(make())
    assert next(items) == 0
    assert second.wait(10)
    items.close()
    assert made == [0, 1]


def test_a_failed_write_is_raised_once():
    writer = WriteBehind()
    writer.submit(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        writer.submit(print)
    writer.wait()


def test_a_following_job_runs_after_a_failed_one():
    writer, done = WriteBehind(), []
    writer.submit(lambda: 1 / 0)
    writer.follow_with(lambda: done.append("closed"))
    with pytest.raises(ZeroDivisionError):
        writer.wait()
    assert done == ["closed"]
