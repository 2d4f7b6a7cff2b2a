import numpy as np
import pytest
from scipy import stats

from skillsurface.evaluation import cluster_interval, paired_difference
from skillsurface.evaluation.statistics import sign_test, student_bound


def by_task(rows):
    return {str(number): list(np.atleast_1d(row)) for number, row in enumerate(rows)}


@pytest.mark.parametrize(("right", "tasks"), [(0, 1), (6, 6), (5, 6), (0, 6), (41, 66), (999, 1000)])
def test_the_interval_is_scipys_wilson(right, tasks):
    ours = cluster_interval(by_task([1.0] * right + [0.0] * (tasks - right)))
    theirs = stats.binomtest(right, tasks).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_repeating_trials_does_not_narrow_the_interval_or_outvote_other_tasks():
    assert cluster_interval({"a": [1] * 50, "b": [0] * 2, "c": []}) == cluster_interval({"a": [1], "b": [0]})
    assert cluster_interval({"a": []}) is None


def test_the_interval_covers_the_truth_when_trials_are_correlated():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        chances = random.beta(0.35, 0.15, size=(20, 1))
        estimate = cluster_interval(by_task((random.random((20, 5)) < chances).astype(float)))
        covered += estimate.low <= 0.7 <= estimate.high
    assert covered >= 0.94 * 300


@pytest.mark.parametrize("seed", range(5))
def test_a_paired_difference_agrees_with_scipy(seed):
    first, second = (np.random.default_rng(seed).random((2, 30, 4)) < [[[0.8]], [[0.6]]]).astype(float)
    ours = paired_difference(by_task(first), by_task(second))
    gaps = first.mean(axis=1) - second.mean(axis=1)
    interval = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1)).confidence_interval()
    assert (ours.mean, ours.low, ours.high) == pytest.approx((gaps.mean(), interval.low, interval.high))
    assert ours.p_value == pytest.approx(stats.binomtest((gaps > 0).sum(), (gaps != 0).sum()).pvalue)


def test_the_sign_test_holds_on_thousands_of_tasks():
    assert sign_test(1550, 1450) == pytest.approx(stats.binomtest(1550, 3000).pvalue)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ([1] * 6, [1] * 5 + [0], "too few tasks to tell"),
        ([1] * 6, [1] * 6, "too few tasks to tell"),
        ([1] * 5, [0] * 5, "too few tasks to tell"),
        ([1] * 12, [1] * 11 + [0.75], "too few tasks to tell"),
        ([1], [0], "too few tasks to tell"),
        ([1] * 6, [0] * 6, "better"),
        ([0] * 9 + [1] * 20, [1] * 29, "worse"),
        ([1] * 60, [1] * 60, "no difference seen"),
    ],
)
def test_verdicts(first, second, verdict):
    difference = paired_difference(by_task(first), by_task(second))
    assert difference.verdict == verdict
    assert -1 <= difference.low <= difference.mean <= difference.high <= 1
    assert difference.low < difference.high


def test_only_shared_tasks_are_paired():
    assert paired_difference({"a": [1], "b": [1]}, {"a": [0], "b": []}).tasks == 1
    assert paired_difference({"a": [1]}, {"b": [1]}) is None


@pytest.mark.parametrize("size", [2, 3, 7, 5000])
def test_the_interval_of_a_difference_is_students_at_any_size(size):
    gaps = np.random.default_rng(size).random(size) / 50
    ours = paired_difference(by_task(gaps), by_task([0.0] * size))
    theirs = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=1e-5)


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 30, 65, 1001])
def test_students_bound_is_scipys(freedom):
    assert student_bound(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-8)
