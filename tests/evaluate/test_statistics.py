import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dreamenv.evaluate import statistics
from dreamenv.evaluate.statistics import MAX_GROUPS, Tally, mcnemar, sign_flip


def apart(values, **options):
    return Tally(((value, str(number)) for number, value in enumerate(values)), **options)


def test_nothing_has_no_estimate_and_one_trajectory_has_no_interval():
    assert Tally().estimate() is None
    assert Tally([(1, "a"), (0, "a")]).estimate().model_dump() == {"mean": 0.5, "low": None, "high": None, "count": 2}


@pytest.mark.parametrize(("successes", "size"), [(0, 2), (2, 2), (1, 3), (0, 30), (16, 30), (30, 30), (150, 200)])
def test_single_successes_get_clopper_and_pearsons_interval(successes, size):
    estimate = apart([1] * successes + [0] * (size - successes)).estimate()
    exact = stats.binomtest(successes, size).proportion_ci()
    assert (estimate.low, estimate.high) == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))


def test_a_large_sample_gets_scipys_bootstrap_interval():
    values = np.random.default_rng(0).beta(2, 2, 800)
    estimate = apart(values).estimate()
    theirs = stats.bootstrap([values], np.mean, n_resamples=2000, rng=0).confidence_interval
    assert (estimate.low, estimate.high) == pytest.approx(theirs, abs=0.003)


def test_repeating_a_trajectorys_items_adds_no_certainty():
    once = [(0.2, "a"), (0.9, "b"), (0.5, "c")]
    few, many = Tally(once).estimate(), Tally(once * 50).estimate()
    assert (many.low, many.high) == pytest.approx((few.low, few.high))


@given(st.lists(st.tuples(st.sampled_from([0, 0.25, 1]), st.sampled_from("abcd"), st.sampled_from("xy")), min_size=1))
def test_the_interval_holds_the_mean_over_strata_is_never_empty_and_ignores_order(rows):
    forwards, backwards = Tally(), Tally()
    for row, other in zip(rows, reversed(rows), strict=True):
        forwards.add(*row)
        backwards.add(*other)
    estimate = forwards.estimate()
    assert estimate == backwards.estimate()
    strata = [[value for value, _, stratum in rows if stratum == name] for name in "xy"]
    assert estimate.mean == pytest.approx(np.mean([np.mean(values) for values in strata if values]))
    assert sum(forwards.shares()) == pytest.approx(estimate.mean)
    if len({trajectory for _, trajectory, _ in rows}) > 1:
        assert 0 <= estimate.low <= estimate.mean <= estimate.high <= 1
        assert estimate.high - estimate.low > 0.1


def test_memory_stops_growing_and_the_interval_still_narrows():
    values = (np.random.default_rng(0).random(40 * MAX_GROUPS) < 0.3).tolist()
    tally = apart(values)
    assert len(pickle.dumps(tally)) < 1.1 * len(pickle.dumps(apart(values[: 10 * MAX_GROUPS])))
    estimate, exact = tally.estimate(), stats.binomtest(sum(values), len(values)).proportion_ci()
    assert (estimate.mean, estimate.count) == (pytest.approx(np.mean(values)), len(values))
    assert (estimate.low, estimate.high) == pytest.approx(exact, abs=0.0015)  # the imagined group adds 0.0007


@pytest.mark.parametrize(
    ("rate", "sizes"), [(0.5, [3]), (0.95, [10]), (0.3, [40]), (0.5, [1] * 7), (0.9, [3] * 7), (0.7, [2, 40])]
)
def test_intervals_cover_the_truth(rate, sizes, monkeypatch):
    """Trajectories differ in length and difficulty. `sizes` says how many each domain has."""
    monkeypatch.setattr(statistics, "RESAMPLES", 500)
    chance, covered = np.random.default_rng(0), 0
    for _ in range(300):
        tally = Tally()
        for domain, size in enumerate(sizes):
            for number, ease in enumerate(chance.beta(rate, 1 - rate, size)):
                for success in chance.random(chance.integers(1, 8)) < ease:
                    tally.add(float(success), f"{domain}/{number}", str(domain))
        estimate = tally.estimate()
        covered += estimate.low <= rate <= estimate.high
    assert covered / 300 >= 0.94


@given(st.integers(0, 300), st.integers(1, 300))
def test_mcnemar_is_scipys_binomial_test(only_a, only_b):
    assert mcnemar(only_a, only_b) == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue, rel=1e-9)


def test_no_disagreement_is_no_evidence():
    assert mcnemar(0, 0) == 1
    assert sign_flip([]) == sign_flip([0, 0.1 + 0.2 - 0.3]) == (1, True)


@given(st.lists(st.integers(-8, 8).map(lambda eighths: eighths / 8), min_size=2, max_size=7))
def test_sign_flip_is_scipys_exact_permutation_test(differences):
    theirs = stats.permutation_test([differences], np.sum, permutation_type="samples", vectorized=True)
    assert sign_flip(differences) == (pytest.approx(theirs.pvalue), True)


def test_many_trajectories_get_drawn_signs_and_never_a_p_of_zero():
    differences = np.random.default_rng(1).normal(0.3, 1, 60)
    assert sign_flip(differences) == (pytest.approx(stats.ttest_1samp(differences, 0).pvalue, abs=0.01), False)
    assert 0 < sign_flip(abs(differences))[0] < 0.0001
