"""Wrapped environments that 1.0.0 pickled, each beside what 1.0.0 went on to return."""

import gzip
import pickle
import pickletools
from pathlib import Path

import games
import pytest
from worlds import assert_same

CASES = pickle.loads(gzip.decompress((Path(__file__).parent / "wrapped-1.0.0.pickle.gz").read_bytes()))


def future(env, steps):
    results = []
    if steps is not None:
        results = [env.peek(), env.view.position.copy()] + [env.step(0) for _ in range(6 - steps)]
    return [*results, env.reset(seed=4), env.step(0)]


def without_camera(results):
    """Pictures are no longer drawn pixel for pixel as 1.0.0 drew them."""
    if isinstance(results, dict):
        return {key: value for key, value in results.items() if key != "camera"}
    return [without_camera(each) for each in results] if isinstance(results, list | tuple) else results


def replayed(case):
    env = games.drift(**case["settings"])
    if case["steps"] is not None:
        env.reset(seed=3)
        for _ in range(case["steps"]):
            env.step(0)
    return env


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_a_released_pickle_goes_on_exactly(case):
    results = future(pickle.loads(case["pickle"]), case["steps"])
    assert_same(without_camera(results), without_camera(case["future"]))
    assert_same(results, future(replayed(case), case["steps"]))


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_it_can_be_pickled_again(case):
    again = pickle.loads(pickle.dumps(pickle.loads(case["pickle"])))
    assert_same(future(again, case["steps"]), future(replayed(case), case["steps"]))


def test_a_new_pickle_names_nothing_of_the_wrappers_insides():
    env = games.drift(static=games.rocks)
    env.unwrapped.walls = list(env.unwrapped.walls)
    env.reset(seed=0)
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(env)) if isinstance(word, str)}
    assert "SensorObservation" in words
    assert not {word for word in words if ".outside" in word} | (words & {"SensorSuite", "View", "Outline"})
