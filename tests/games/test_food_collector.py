import gymnasium as gym
from worlds import FOOD


def test_food_pays_and_poison_costs_and_both_come_back_elsewhere():
    env = gym.make(FOOD, food=2, poison=1).unwrapped
    env.reset(seed=0)
    world = env.world
    world.agents.position = (0, 0)
    world.group("food").position = [(0.3, 0), (-0.3, 0)]
    world.group("poison").position = (0, 0.3)
    _, reward, terminated, _, info = env.step(0)
    assert (reward, info["reward/food"], info["reward/poison"], terminated) == (1, 2, -1, False)
    assert world.alive.all()
    assert env.step(0)[1] == 0


def test_the_script_eats_well_and_avoids_poison():
    envs = gym.make_vec(FOOD, 16, sensors=["state"])
    envs.reset(seed=0)
    infos = [envs.step(envs.scripted_action())[4] for _ in range(300)]
    assert sum(info["reward/food"].mean() for info in infos) > 24
    assert sum(info["reward/poison"].mean() for info in infos) > -0.7


def test_the_script_idles_with_nothing_to_eat():
    env = gym.make(FOOD, food=0, poison=0).unwrapped
    env.reset(seed=0)
    assert env.scripted_action() == 0
