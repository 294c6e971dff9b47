"""Runs in the stock client's own environment, and makes the calls that a test sends it as pickles.

It starts `connect` too, so that both are in one network namespace.
"""

import os
import pickle
import subprocess
import sys

import numpy as np
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel


class Client:
    def open(self, command=None, **options):
        if command:
            self.child = subprocess.Popen(command, stdout=sys.stderr)
        engine, self.parameters = EngineConfigurationChannel(), EnvironmentParametersChannel()
        self.stats = StatsSideChannel()
        engine.set_configuration_parameters(width=84, height=84, time_scale=20)
        self.env = UnityEnvironment(side_channels=[engine, self.parameters, self.stats], **options)

    def parameter(self, method, *arguments):
        getattr(self.parameters, method)(*arguments)

    def reset(self):
        self.env.reset()
        return self._steps()

    def step(self, actions):
        for name, batch in actions.items():
            if isinstance(batch, tuple):  # continuous and discrete
                self.env.set_actions(name, ActionTuple(*batch))
                continue
            kind = "continuous" if np.ndim(batch) == 2 else "discrete"
            self.env.set_actions(name, ActionTuple(**{kind: np.reshape(batch, (len(batch), -1))}))
        self.env.step()
        return self._steps()

    def failure(self, method):
        """What a call raised."""
        try:
            getattr(self, method)()
        except Exception as error:
            return str(error)

    def specs(self):
        return {
            name: (
                {
                    spec.name: (
                        spec.shape,
                        tuple(map(int, spec.dimension_property)),
                        spec.observation_type.name,
                    )
                    for spec in behaviour.observation_specs
                },
                tuple(behaviour.action_spec),
            )
            for name, behaviour in self.env.behavior_specs.items()
        }

    def take_stats(self):
        return {
            key: [value for value, _ in values] for key, values in self.stats.get_and_reset_stats().items()
        }

    def close(self):
        """The exit status of `connect`."""
        child = self.env._process or self.child
        self.env.close()
        return child.wait(timeout=30)

    def _steps(self):
        return {name: [vars(steps) for steps in self.env.get_steps(name)] for name in self.env.behavior_specs}


if __name__ == "__main__":
    client = Client()
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        while sys.stdin.buffer.peek(1):
            method, arguments, options = pickle.load(sys.stdin.buffer)
            pickle.dump(getattr(client, method)(*arguments, **options), replies)
            replies.flush()
