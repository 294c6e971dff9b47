import contextlib
import struct
from uuid import UUID

import numpy as np
import pytest

from gridworld_sensors.adapters.mlagents.side_channels import read_parameters, write_stat

PARAMETERS = "534c891e-810f-11ea-a9d0-822485860400"
ENGINE = "e951342c-4f7e-11ea-b238-784f4387d1f7"

# Payloads captured from mlagents-envs 1.1.0
TIME_SCALE = "02000000 0000a041"
CONSTANT = "01000000 61 00000000 00000040"
UNIFORM = "01000000 75 01000000 07000000 00000000 0000803f 00000040"
RANGES = "01000000 6d 01000000 07000000 02000000 04000000 0000803f 00000040 00004040 00008040"


def frame(payload, channel=PARAMETERS):
    data = bytes.fromhex(payload)
    return UUID(channel).bytes_le + struct.pack("<i", len(data)) + data


def draws(payload, seed=0):
    (sampler,) = read_parameters(frame(payload), seed).values()
    return np.array([sampler() for _ in range(400)])


def test_constants_are_read_and_other_channels_passed_over():
    assert read_parameters(frame(TIME_SCALE, ENGINE) + frame(CONSTANT), seed=0) == {"a": 2.0}


def test_a_decimal_arrives_as_it_was_written():
    assert read_parameters(frame("01000000 61 00000000" + struct.pack("<f", 0.1).hex()), 0) == {"a": 0.1}


def test_a_uniform_sampler_fills_its_range():
    assert np.histogram(draws(UNIFORM), bins=4, range=(1, 2))[0] == pytest.approx([100] * 4, abs=30)


def test_a_gaussian_sampler_has_its_mean_and_deviation():
    values = draws("01000000 67 01000000 07000000 01000000" + struct.pack("<2f", 5, 2).hex())
    assert (values.mean(), values.std()) == pytest.approx((5, 2), abs=0.3)


def test_ranges_are_drawn_in_proportion_to_their_lengths():
    assert np.histogram(draws(RANGES), [1, 2, 3, 4])[0] == pytest.approx([200, 0, 200], rel=0.2)
    uneven = RANGES.replace("00008040", struct.pack("<f", 6).hex())
    assert np.histogram(draws(uneven), [1, 2, 3, 6])[0] == pytest.approx([100, 0, 300], rel=0.3)


def test_samples_repeat_for_a_seed_and_differ_between_copies_of_the_environment():
    np.testing.assert_array_equal(draws(UNIFORM, seed=1), draws(UNIFORM, seed=1))
    assert (draws(UNIFORM, seed=1) != draws(UNIFORM, seed=2)).all()


def test_a_stat_is_a_key_a_value_and_how_to_sum_it_up():
    expected = frame("01000000 61 00000040 00000000", "a1d8f7b7-cec8-50f9-b78b-d3e165a78520")
    assert write_stat("a", 2.0) == expected
    assert rb"caf\xe9" in write_stat("café", 2.0)  # the trainer decodes ASCII


def test_data_that_is_cut_short_is_refused():
    data = frame(RANGES)
    for end in range(1, len(data)):
        with pytest.raises(ValueError, match="side channel is damaged"):
            read_parameters(data[:end], 0)


def test_mangled_data_is_refused_or_gives_finite_samples():
    rng = np.random.default_rng(0)
    for _ in range(500):
        data = bytearray(frame(RANGES))
        data[rng.integers(16, len(data))] = rng.integers(256)
        parameters = {}
        with contextlib.suppress(ValueError):
            parameters = read_parameters(bytes(data), 0)
        assert all(np.isfinite(value() if callable(value) else value) for value in parameters.values())
