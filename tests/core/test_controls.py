"""A task's own actions."""

import itertools

import numpy as np
import pytest
from gymnasium import spaces
from skirmish import ID
from worlds import assert_same, made

import gridworld_sensors as gs
from gridworld_sensors.adapters.pettingzoo import parallel_env

CONTROLS = {"side": gs.Axis(), "fire": gs.Button(), "gear": gs.Choice(["low", "mid", "top", "back"])}


class Echo(gs.Task):
    """Reports what `act` was given."""

    actions = CONTROLS
    scene = gs.Scene(bodies=[gs.Agent(position=(0, 0), angle=0)], body_fields={"got": np.zeros(3)})
    sensors = (gs.VectorSensor(),)

    def act(self, world, actions):
        assert [actions[name].dtype.kind for name in CONTROLS] == ["f", "b", "i"]
        world.agents["got"] = np.stack([actions[name] for name in CONTROLS], axis=-1)
        return actions

    def step(self, world):
        return gs.Outcome(info={"got": world.agents["got"]})


def but(**changes):
    return type("Changed", (Echo,), changes)


def test_each_branch_reaches_act_as_its_control_says():
    env = made(Echo)
    assert env.action_space == spaces.MultiDiscrete([3, 2, 4])
    for action in itertools.product(range(3), range(2), range(4)):
        assert env.step(action)[4]["got"].tolist() == [[0, 1, -1][action[0]], *action[1:]]


def test_one_box_holds_an_axis_a_button_and_a_column_for_each_option():
    env = made(Echo, continuous=True)
    assert env.action_space == spaces.Box(-1, 1, (6,), np.float32)
    assert env.step([0.25, 0.01, -1, 0.2, 0.3, 0])[4]["got"].tolist() == [0.25, 1, 2]
    assert env.step([-7, 0, 0, 0, 0, 0])[4]["got"].tolist() == [-1, 0, 0]


def test_one_control_alone_is_discrete():
    env = made(but(actions={"forward": gs.Axis()}, act=gs.Task.act))
    assert env.action_space == spaces.Discrete(3)
    env.step(2)
    assert env.world.agents.velocity[0, 0, 1] < 0


def test_side_pushes_left_as_hard_as_forward_pushes_ahead():
    task = but(actions={"forward": gs.Axis(), "side": gs.Axis()}, act=gs.Task.act)
    ahead, left = made(task), made(task)
    for _ in range(3):
        ahead.step([1, 0]), left.step([0, 1])
    assert ahead.world.agents.position[0, 0, 1] > 0.5
    np.testing.assert_allclose(left.world.agents.position[0, 0], (-ahead.world.agents.position[0, 0, 1], 0))


def test_axes_drive_exactly_as_moves_do():
    plain = {"act": gs.Task.act, "actions": None}
    moves, axes = (
        made(but(**plain)),
        made(but(**plain | {"actions": {"turn": gs.Axis(), "forward": gs.Axis()}})),
    )
    for move in np.random.default_rng(0).integers(9, size=40):
        assert_same(axes.step(divmod(move, 3)), moves.step(move))


def test_each_behaviour_has_its_own_controls_and_idles_in_the_others():
    class Hunt(gs.Task):
        actions = {"cat": {"turn": gs.Axis(), "pounce": gs.Button()}, "mouse": {"forward": gs.Axis()}}
        scene = gs.Scene(bodies=[gs.Agent(tag="cat"), gs.Agent(tag="mouse")])
        sensors = (gs.VectorSensor(),)

        def step(self, world):
            return gs.Outcome()

        def script(self, world):
            return {"forward": 1, "turn": 1}

    env = made(Hunt, player="mouse")
    assert (env.action_space, made(Hunt).action_space) == (spaces.Discrete(3), spaces.MultiDiscrete([3, 2]))
    env.step(1)
    assert env.world.agents.spin[0].tolist() == [4, 0]
    assert env.world.agents.velocity[0].any(axis=-1).tolist() == [False, True]


@pytest.mark.parametrize("continuous", [False, True])
def test_the_scripts_commands_come_back_through_the_action_space(continuous):
    env = made(but(script=lambda s, w: {"side": -1, "gear": 3}), continuous=continuous)
    assert env.scripted_action() in env.action_space
    assert env.step(env.scripted_action())[4]["got"].tolist() == [-1, 0, 3]


def test_masks_go_by_control_and_random_play_keeps_to_them():
    envs = made(
        but(action_mask=lambda s, w: {"gear": np.tile([False, True, False, True], (len(w), 1, 1))}), 300
    )
    observations, info = envs.reset(seed=0)
    assert info["action_mask"][0].tolist() == envs.action_masks()[0].tolist() == [1, 1, 1, 1, 1, 0, 1, 0, 1]
    actions = envs.action_from("random", observations)
    assert [set(column) for column in actions.T] == [{0, 1, 2}, {0, 1}, {1, 3}]


def test_pettingzoos_masks_are_what_its_spaces_sample_with():
    env = parallel_env(ID)
    for agent, info in env.reset(seed=0)[1].items():
        stances = {env.action_space(agent).sample(info["action_mask"])[-1] for _ in range(40)}
        assert stances == {0, 1 if info["life"] < 0.5 else 2}


def test_keys_are_the_usual_ones_or_a_controls_own():
    controls = {
        "forward": gs.Axis(),
        "fire": gs.Button(keys="space"),
        "duck": gs.Button(),
        "aim": gs.Axis(keys="ol"),
    }
    keys = made(but(actions=controls)).get_keys_to_action()
    assert [keys[held].tolist() for held in [("s",), (" ",), ("f",), ("w", " ", "l")]] == [
        [2, 0, 0, 0],
        [0, 1, 0, 0],
        [0, 0, 1, 0],
        [1, 1, 0, 2],
    ]


@pytest.mark.parametrize(
    ("changes", "action", "message"),
    [
        ({}, [0, 0], r"shape \(2,\).*\(3,\) here, for side, fire, gear"),
        ({}, 0, r"shape \(\)"),
        ({}, [0, 2, 0], "unknown action 2 for control 'fire'.* 0 to 1"),
        ({}, [0, 0, -1], "unknown action -1 for control 'gear'"),
        ({}, [0, 0.5, 1], "unknown action 0.5 for control 'fire'"),
        (
            {"act": lambda s, w, a: {"forwards": 1}},
            [1, 0, 0],
            "`act` returned: 'forwards'. Did you mean 'forward'",
        ),
        ({"act": lambda s, w, a: None}, [1, 0, 0], "`act` must return a dict"),
        (
            {"act": lambda s, w, a: {"turn": np.zeros((1, 1, 2))}},
            [1, 0, 0],
            "'turn', from a task's `act`, has shape",
        ),
        ({"act": lambda s, w, a: {"turn": np.nan}}, [1, 0, 0], "'turn'.*`act`.*NaN"),
        (
            {"step": lambda s, w: gs.Outcome(finished=np.ones((1, 3), bool))},
            [1, 0, 0],
            r"'finished' has shape \(1, 3\)",
        ),
        ({"step": lambda s, w: gs.Outcome(info={"name": "Ann"})}, [1, 0, 0], "info 'name' must hold numbers"),
        ({"step": lambda s, w: gs.Outcome(info={"episode": 1})}, [1, 0, 0], "'episode' needs another name"),
    ],
)
def test_a_bad_action_or_outcome_names_its_cause_and_moves_nothing(changes, action, message):
    env = made(but(**changes))
    env.world.agents.velocity = (1, 1)
    before = gs.save_state(env)
    with pytest.raises((TypeError, ValueError), match=message):
        env.step(action)
    assert_same(gs.save_state(env), before)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": {"fire": gs.Button}}, r"'fire' must be an Axis\(\)"),
        ({"actions": [gs.Axis()]}, "must be a dict by name"),
        ({"actions": {"agnet": CONTROLS}}, "Did you mean 'agent'"),
        ({"actions": {"turn": gs.Choice(["no", "yes"])}, "act": gs.Task.act}, "'turn' drives the body"),
        ({"script": lambda s, w: {"fier": True}}, "`script` returned: 'fier'. Did you mean 'fire'"),
        ({"script": lambda s, w: {"gear": 4}}, "holds 4, which is no index"),
        ({"action_mask": lambda s, w: {"fire": np.ones((len(w), 1), bool)}}, r"for 'fire', not \(\d, 1, 2\)"),
        ({"action_mask": lambda s, w: {"fire": np.zeros((len(w), 1, 2), bool)}}, "every value of 'fire'"),
        ({"moves": {"go": (1, 0)}}, "both `actions` and `moves`"),
        ({"player": "agent/2"}, "unknown team '2'"),
        ({"shaping_terms": ["near"]}, "`shaping_terms` names 'near'"),
        (
            {"step": lambda s, w: gs.Outcome(info={"late": 1} if w.steps.max() > 3 else {})},
            "'late' comes and goes",
        ),
        (
            {"step": lambda s, w: gs.Outcome(info={"x": 0.5 if w.steps.max() > 3 else 0})},
            "'x' changes its type",
        ),
        ({"step": lambda s, w: gs.Outcome(finished=w.random("fate")[0] < 0.1)}, "leak"),
    ],
)
def test_check_task_knows_the_mistakes(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gs.check_task(but(**changes))


@pytest.mark.parametrize(
    "make", [lambda: gs.Axis(keys="w"), lambda: gs.Button(keys=["up"]), lambda: gs.Choice([])]
)
def test_a_bad_control_is_refused(make):
    with pytest.raises(ValueError, match=r"keys|options"):
        make()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": {"fire": "button"}}, "control 'fire' must be"),
        ({"actions": ("left", "right")}, "`actions` must be a dict"),
        ({"actions": {}}, "no control"),
        ({"moves": {"go": (1, 0)}}, "both `actions` and `moves`"),
        ({"parameters": {"speed": 1.0, "size": (1, 2)}}, "parameter 'size' must be a number"),
        ({"parameters": {"speed": float("nan")}}, "parameter 'speed' must be a number"),
        ({"parameters": ["speed"]}, "`parameters` must be a dict"),
        ({"parameters": {"frameskip": 2}}, "'frameskip' needs another name"),
        ({"parameters": {"speed": 1.0}, "parameter_ranges": {"speed": 3}}, "range of parameter 'speed'"),
        ({"parameter_ranges": {"speed": (0, 1)}}, "`parameter_ranges`: 'speed'"),
        ({"scene": gs.Scene(bodies=[gs.Agent()], world_fields={"shaping": 7})}, "'shaping' is a parameter"),
        ({"score_line": "0 : 0"}, "`score_line` must be a method"),
        ({"script": None}, "`script` must be a method"),
        ({"team_terms": "goal"}, "`team_terms` must be a list"),
        ({"extra_sensors": gs.RaySensor()}, "`extra_sensors` must be a list"),
        ({"player": 0}, "`player` must be"),
    ],
)
def test_a_mistaken_declaration_is_refused_by_name(changes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        made(but(**changes))


def test_a_tasks_own_keyword_wins_over_the_environments():
    class Stepped(gs.Task):
        scene, sensors = gs.Scene(bodies=[gs.Agent(tag="a/1")]), (gs.VectorSensor(),)

        def __init__(self, frameskip=1):
            self.frameskip = frameskip

        def step(self, world):
            return gs.Outcome(reward=self.frameskip)

    env = made(Stepped, frameskip=3, player="a/1")
    assert (env.step(0)[1], env.world.steps[0]) == (3, 1)
