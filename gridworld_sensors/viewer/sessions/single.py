"""Episodes of any Gymnasium environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium import spaces

from gridworld_sensors.adapters.introspection import has_script, sensors_of
from gridworld_sensors.policies.model import ModelPolicy
from gridworld_sensors.sensors.view import View
from gridworld_sensors.viewer.key_maps import IDLE_NAMES, action_names, check_table, in_words, keys_for
from gridworld_sensors.viewer.reading import Reading, read
from gridworld_sensors.viewer.sessions.deciding import Decider, Player, choose_policy, describe
from gridworld_sensors.viewer.sessions.session import Score, Session


class SingleSession(Session):
    def __init__(
        self, env: gym.Env, policy: Player, seed: int | None, keys: Mapping[Any, Any] | None
    ) -> None:
        super().__init__(env, seed)
        self.sensors, self._names = sensors_of(env), action_names(env.unwrapped)
        self.manual, self.policy = policy == "keyboard", choose_policy(policy, has_script(env), self.title)
        self._prepare(None if keys is None else check_table(keys, env.action_space))

    def _prepare(self, table: Mapping[Any, Any] | None) -> None:
        """Settle the keys, and how to ask the policy."""
        env, names = self.env, self._names
        self.keys = keys_for(
            env.action_space, self._call("get_keys_to_action") if table is None else table, names
        )
        self.waits_for_keys = isinstance(env.observation_space, spaces.Discrete) or (
            bool(names) and names.get(0) not in IDLE_NAMES
        )
        self._decider = Decider(
            self.policy,
            "agent",
            self.sensors,
            env.action_space,
            lambda: self._call("scripted_action"),
            self.seed,
        )

    def _call(self, method: str) -> Any:
        return self.env.get_wrapper_attr(method)() if self.env.has_wrapper_attr(method) else None

    def start(self) -> None:
        super().start()
        if isinstance(self.policy, ModelPolicy):
            self._ask()  # a model that does not fit is refused before a window opens

    @property
    def spaces(self) -> tuple[Any, Any]:
        return self.env.observation_space, self.env.action_space

    @property
    def view(self) -> View | None:
        view = self.env.get_wrapper_attr("view") if self.env.has_wrapper_attr("view") else None
        return view if isinstance(view, View) else None

    @property
    def driver(self) -> str:
        return "keyboard" if self.manual else describe(self.policy)

    @property
    def action(self) -> str:
        return in_words(self._action, self._names)

    def _reset(self, seed: int | None) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self.score = self._earned = Score()
        self._action: Any = None

    def _step(self) -> tuple[bool, bool]:
        return self._play(self.manual)

    def _play(self, by_hand: bool) -> tuple[bool, bool]:
        """One step of the environment, with the player's action from the keyboard or from the policy."""
        if not by_hand or isinstance(self.policy, ModelPolicy):  # whose memory must follow the episode
            self._action = self._ask()
        if by_hand and self.keys:
            self._action = self.keys.action(self.keyboard.take())
        self.observation, reward, terminated, truncated, self.info = outcome = self.env.step(self._action)
        self._earned.add(reward, self.info)
        if self.demonstrations:
            self.demonstrations.add(self._action, *outcome, by_hand=by_hand)
        return terminated, truncated

    def _ask(self) -> Any:
        mask = self._call("action_masks") if isinstance(self.policy, ModelPolicy) else None
        return self._decider.decide(self.observation, self._earned, mask)

    def _read(self) -> tuple[list[Reading], str | None]:
        return read(self.observation, self.env.observation_space, self.sensors, self.view, self.info)
