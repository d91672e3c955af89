import threading
import time
from functools import partial

import pytest

from plumelab.core.threads import Team, share, thread_count, thread_map, use_threads


@pytest.mark.parametrize("threads", [1, 2])
def test_a_team_does_each_job_once_and_allows_it_one_thread(threads):
    done = []

    def job(number):
        time.sleep(0.001 * (number % 3))
        done.append((number, thread_count()))

    with use_threads(threads):
        allowed = thread_count()
        Team().run([partial(job, number) for number in range(25)])
        assert thread_count() == allowed
    assert sorted(done) == [(number, 1) for number in range(25)]


def test_a_series_keeps_its_order_and_never_runs_on_two_threads_at_once():
    events = [[] for _ in range(3)]

    def step(series, number):
        events[series].append(number)
        time.sleep(0.001 * series)
        events[series].append(number)

    Team().run([], [[partial(step, series, n) for n in range(20)] for series in range(3)])
    assert events == [sorted(2 * list(range(20)))] * 3


@pytest.mark.parametrize("failing", [0, 1])
def test_a_job_that_fails_on_any_thread_fails_the_round(failing):
    jobs = [partial(time.sleep, 0.05)] * 2
    jobs[failing] = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        Team().run(jobs)


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_a_job_shares_its_parts_with_as_many_threads_as_are_idle(threads, monkeypatch):
    monkeypatch.setattr("plumelab.core.threads.available_cores", lambda: 8)
    meeting, done = threading.Barrier(threads, timeout=10), []

    def part(number):
        meeting.wait()
        done.append(number)

    with use_threads(threads):
        Team().run([partial(share, [partial(part, number) for number in range(8)])])
    assert sorted(done) == list(range(8))


def test_jobs_that_share_parts_end_when_no_thread_is_idle():
    done = []
    parts = [partial(time.sleep, 0.01), partial(done.append, 1)]
    with use_threads(2):
        Team().run([partial(share, parts)] * 6)
    assert len(done) == 6


def test_a_map_keeps_its_order_when_later_items_finish_first():
    def late(number):
        time.sleep(0.01 * (number % 2 == 0))
        return number

    assert list(thread_map(late, range(8))) == list(range(8))
