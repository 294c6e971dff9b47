import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from gridworld_sensors.networks import SensorEncoder, describe
from gridworld_sensors.sensors.naming import check_names
from gridworld_sensors.sensors.spec import DimensionProperty, ObservationSpec, ObservationType

BUFFER = ObservationSpec.variable_length(capacity=6, row_size=3, low=-1, high=1)
GOAL = ObservationSpec.vector(2, low=0, high=1, observation_type=ObservationType.GOAL)
STRIP = ObservationSpec((33, 2), (DimensionProperty.TRANSLATIONAL_EQUIVARIANCE, DimensionProperty.NONE))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def encoder(**specs):
    return SensorEncoder(json.loads(json.dumps(describe(specs), allow_nan=False)))


def error_after_fitting(network, draw, steps):
    """Fit a linear head on fresh batches from `draw`, and give the share of the targets' variance left."""
    head = nn.Linear(network.size, 2)
    optimizer = torch.optim.Adam([*network.parameters(), *head.parameters()], lr=1e-2)
    for _ in range(steps):
        observations, targets = draw(64)
        loss = (head(network(observations)) - targets).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    observations, targets = draw(512)
    return ((head(network(observations)) - targets).square().mean() / targets.var()).item()


def test_dimension_properties_choose_the_encoder():
    specs = {
        "grid": ObservationSpec.visual(shape=(5, 5, 2)),
        "strip": STRIP,
        "entities": BUFFER,
        "state": ObservationSpec.vector(3),
        "table": ObservationSpec((5, 5, 2)),
    }
    kinds = {name: sensor["kind"] for name, sensor in describe(specs).items()}
    assert kinds == {
        "grid": "visual",
        "strip": "visual",
        "entities": "set",
        "state": "vector",
        "table": "vector",
    }
    network = encoder(**specs)
    assert network({name: torch.rand(2, *spec.shape) for name, spec in specs.items()}).shape == (
        2,
        network.size,
    )


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 40, 2), (7, 3, 12), (17, 35, 3), (20, 20, 4), (84, 85, 1)])
def test_every_corner_of_a_picture_of_any_size_is_seen(shape):
    network = encoder(picture=ObservationSpec.visual(shape=shape))
    pictures = torch.rand(16, *shape, requires_grad=True)
    features = network({"picture": pictures})
    assert features.shape == (16, network.size)
    features.sum().backward()
    assert pictures.grad.abs().sum(dim=0).all()


def test_channels_are_scaled_by_their_bounds():
    pixels = torch.randint(256, (3, 8, 8, 3), dtype=torch.uint8)
    from_bytes = encoder(camera=ObservationSpec.visual(shape=(8, 8, 3), dtype=np.uint8))
    from_fractions = encoder(camera=ObservationSpec.visual(shape=(8, 8, 3), low=0, high=1))
    from_fractions.load_state_dict(from_bytes.state_dict())
    torch.testing.assert_close(from_bytes({"camera": pixels}), from_fractions({"camera": pixels / 255}))

    state = encoder(state=ObservationSpec.vector(3, low=[-40, 0, -np.inf], high=[20, 0, np.inf]))
    assert state({"state": torch.tensor([[10.0, 0, 7]])}).tolist() == [[0.25, 0, 7]]


def test_a_buffer_is_encoded_the_same_in_any_order_and_with_any_padding():
    network = encoder(entities=BUFFER)
    rows = torch.rand(8, 4, 3) * 2 - 1
    padded = torch.cat([rows, torch.zeros(8, 2, 3)], dim=1)
    shuffled = padded[:, torch.randperm(6)]
    torch.testing.assert_close(network({"entities": shuffled}), network({"entities": padded}))
    torch.testing.assert_close(network({"entities": padded})[:, :-1], network({"entities": rows})[:, :-1])
    assert not torch.allclose(network({"entities": rows[:, :3]}), network({"entities": rows}))


@pytest.mark.parametrize("training", [True, False])
def test_an_empty_buffer_gives_finite_features_and_gradients(training):
    network = encoder(entities=BUFFER, goal=GOAL).train(training)
    features = network({"entities": torch.zeros(2, 6, 3), "goal": torch.eye(2)})
    features.sum().backward()
    assert features.isfinite().all()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_the_set_encoder_learns_where_the_smallest_number_is():
    def draw(n):
        rows = torch.rand(n, 6, 3) * 2 - 1  # x, y, number
        present = torch.arange(6) < torch.randint(2, 7, (n, 1))
        smallest = rows[..., 2].where(present, 2).argmin(dim=1)
        return {"entities": rows * present[..., None]}, rows[torch.arange(n), smallest, :2]

    assert error_after_fitting(encoder(entities=BUFFER), draw, steps=100) < 0.05


def test_a_goal_picks_which_target_on_a_grid_is_located():
    def draw(n):
        cells, wanted, each = torch.randint(5, (n, 2, 2)), torch.randint(2, (n,)), torch.arange(n)
        grid = torch.zeros(n, 5, 5, 2)
        for target in range(2):
            grid[each, cells[:, target, 0], cells[:, target, 1], target] = 1
        return {"grid": grid, "goal": torch.eye(2)[wanted]}, cells[each, wanted] / 2 - 1

    network = encoder(grid=ObservationSpec.visual(shape=(5, 5, 2), low=0, high=1), goal=GOAL)
    # The head is linear, so without conditioning half of the variance would be left.
    assert error_after_fitting(network, draw, steps=150) < 0.1


@pytest.mark.parametrize("name", ["items", "type", "train", "left.eye", ""])
def test_names_that_torch_cannot_hold_are_refused(name):
    with pytest.raises(ValueError, match=f"cannot be named {name!r}"):
        describe({name: BUFFER})


def test_every_attribute_of_a_real_module_dict_is_refused():
    for name in dir(torch.nn.ModuleDict()):
        with pytest.raises(ValueError, match="cannot be named"):
            check_names([name])


def test_the_encoders_do_not_import_stable_baselines3():
    code = "import sys, gridworld_sensors.networks; sys.exit('stable_baselines3' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
