"""Time limits. The work here never ends by itself, so a test ends only if it is stopped."""

import gc
import math
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from planning import OutOfTime, UsageError
from planning.limits import TimeLimit, paused


def forever():
    while True:
        pass


def stubborn():
    while True:
        try:  # noqa: SIM105
            forever()
        except Exception:
            pass


def limited(work, seconds=0.02):
    with TimeLimit(seconds):
        return work()


@pytest.mark.parametrize("work", [forever, stubborn])
def test_work_is_stopped_in_any_thread(work):
    with pytest.raises(OutOfTime):
        limited(work)
    with ThreadPoolExecutor(1) as pool, pytest.raises(OutOfTime):
        pool.submit(limited, work).result()


def test_work_that_swallows_the_interruption_is_stopped_again():
    with pytest.raises(OutOfTime), TimeLimit(0.01):
        try:
            forever()
        except BaseException:
            forever()


def test_an_interruption_in_a_finalizer_is_not_printed_but_other_errors_are(monkeypatch):
    class Slow:
        def __del__(self):
            forever()

    class Broken:
        def __del__(self):
            raise ValueError

    printed = []
    monkeypatch.setattr(sys, "unraisablehook", lambda event: printed.append(event.exc_type))
    with pytest.raises(OutOfTime), TimeLimit(0.01):
        Slow()
        forever()
    Broken()
    assert printed == [ValueError]


def test_the_collector_is_paused_from_the_limit_until_the_block_ends():
    with TimeLimit(0.01, grace=15):
        while gc.isenabled():
            pass
    assert gc.isenabled()


def test_an_inner_limit_does_not_take_an_outer_ones_interruption():
    with pytest.raises(OutOfTime, match="outer"), TimeLimit(0.02, message="outer"):
        while True:
            try:  # noqa: SIM105
                limited(forever, math.inf)
            except OutOfTime:
                pass


def test_work_goes_on_after_an_inner_limit():
    with TimeLimit(math.inf):
        with pytest.raises(OutOfTime):
            limited(forever)
        assert sum(range(10**6))


def test_nothing_is_raised_after_the_block_and_no_thread_is_left():
    before = threading.active_count()
    for number in range(300):
        try:  # noqa: SIM105
            limited(lambda: sum(n for n in range(20_000)), number / 100_000)
        except OutOfTime:
            pass
    assert threading.active_count() == before


def test_a_pause_does_not_count():
    with TimeLimit(1) as limit:
        with paused():
            time.sleep(1.2)
        assert limit.left > 0


def test_an_import_is_finished_first(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text(
        "import time\nfor _ in range(20): time.sleep(0.02)\nwhole = True"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(OutOfTime), TimeLimit(0.2):
        __import__("slow_module")
        forever()
    assert sys.modules.pop("slow_module").whole


def test_nan_is_refused():
    with pytest.raises(UsageError, match="nan is not a number"):
        TimeLimit(math.nan)
