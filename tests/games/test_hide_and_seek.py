import numpy as np

IDLE, AHEAD, BACK_WITH, GRAB, LOCK = np.array(
    [[0] * 5, [1, 0, 0, 0, 0], [2, 0, 0, 1, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
)


def staged(started, player="hider", **keywords):
    """No walls, a box at the origin, the first of the player's team facing it, and all others far off."""
    envs = started("HideAndSeek", player=player, team=True, boxes=1, **keywords)
    world, other = envs.world, "seeker" if player == "hider" else "hider"
    world.remove("wall")
    world.freeze(other)
    world.group(player).position, world.group(other).position = [(0, -1.3), (-7, -7)], [(0, 6), (7, 7)]
    world.group("box").position, world.agents.angle = (0, 0), 0
    return envs, world.group("box")


def test_a_box_is_carried_while_grab_is_held_and_stays_where_it_is_locked(started):
    envs, box = staged(started)
    for _ in range(5):
        state = envs.step([BACK_WITH, IDLE])[0]["state"]
    assert box.has_tag("carried").all()
    assert state[:, 2].tolist() == [1, 0]
    assert box.position[0, 0, 1] < -0.5
    assert envs.step([LOCK, IDLE])[4]["locked"].tolist() == [1, 1]
    locked = box.position.copy()
    for _ in range(5):
        envs.step([AHEAD, IDLE])
    assert box.has_tag("hider_box").all()
    assert (box.position == locked).all()
    envs.step([GRAB, IDLE])
    assert box.has_tag("carried").all()


def test_only_the_team_that_locked_a_box_can_free_it(started):
    envs, box = staged(started, "seeker", head_start=0)
    envs.world.freeze(box), envs.world.retag(box, "hider_box")
    envs.step([GRAB, IDLE]), envs.step([LOCK, IDLE])
    assert box.frozen.all()
    assert box.has_tag("hider_box").all()


def test_seekers_wait_and_then_score_only_for_what_their_cones_hold(started):
    envs, box = staged(started, "seeker", head_start=2)
    envs.world.group("hider").position[0, 1], envs.world.group("seeker").angle[0, 1] = (7, -7), np.pi / 2
    assert [envs.step([AHEAD, IDLE])[1].tolist() for _ in range(2)] == [[0, 0]] * 2
    assert envs.world.group("seeker").position[0, 0].tolist() == [0, -1.3]
    assert envs.step([IDLE, IDLE])[1].tolist() == [-1, -1]  # one is behind the box, and one out of view
    box.position = 3, 0
    assert envs.step([IDLE, IDLE])[1].tolist() == [1, 1]
    assert envs.step_result.reward.tolist() == [[-1, -1, 1, 1]]


def test_the_scripted_hiders_often_build_a_shelter_that_holds(started):
    envs = started("HideAndSeek", 32)
    returns = 0
    for _ in range(150):
        _, reward, _, _, info = envs.step(envs.scripted_action())
        returns += reward
    sheltered = info["locked"] > 0
    assert sheltered.mean() > 0.3
    assert returns[sheltered].mean() > 60 > returns[~sheltered].mean()
