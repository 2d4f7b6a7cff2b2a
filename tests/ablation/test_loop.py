import threading

import pytest

from skillsurface.evaluation import run_suite


def test_without_threads_cases_run_in_order_in_the_calling_thread():
    told = []
    results = run_suite("abc", lambda case: (case, threading.get_ident()), lambda *done: told.append(done))
    assert list(results) == [(case, threading.get_ident()) for case in "abc"]
    assert told == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_cases_run_side_by_side_up_to_the_limit():
    together, beside = threading.Barrier(3, timeout=10), []

    def solve(case):
        together.wait()
        return case

    def admit(_case, running):
        beside.append(running)
        return True

    assert sorted(run_suite(range(9), solve, threads=3, admit=admit)) == list(range(9))
    assert max(beside) == 2


@pytest.mark.parametrize("threads", [0, 4])
def test_a_case_that_may_not_start_ends_the_run_and_nothing_begun_is_lost(threads):
    assert sorted(run_suite(range(9), int, threads=threads, admit=lambda case, _: case != 3)) == [0, 1, 2]


@pytest.mark.parametrize("threads", [0, 4])
def test_an_error_reaches_the_caller(threads):
    with pytest.raises(ZeroDivisionError):
        list(run_suite([1, 0, 2], lambda case: 1 / case, threads=threads))
