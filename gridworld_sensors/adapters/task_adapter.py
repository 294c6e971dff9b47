"""What a task's single, vector and PettingZoo environments share."""

from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec

from gridworld_sensors import validation
from gridworld_sensors.adapters import rendering
from gridworld_sensors.core.simulation import Simulation
from gridworld_sensors.drawing.window import Window
from gridworld_sensors.sensors.sensor import Sensor
from gridworld_sensors.storage.pickles import Pickled, copyable
from gridworld_sensors.storage.records import record_of


class TaskAdapter(Pickled):
    """A simulation behind some library's interface."""

    metadata: dict[str, Any]
    render_mode: str | None

    def _adopt(
        self, simulation: Simulation, policies: Mapping[str, Any] | None, render_mode: str | None
    ) -> None:
        """Finish making the environment, once `simulation` has the caller's players."""
        if render_mode is not None:
            validation.one_of("render_mode", render_mode, self.metadata["render_modes"])
        simulation.set_policies(policies)
        rate = max(round(1 / (simulation.task.scene.dt * simulation.frameskip)), 1)
        self.metadata = self.metadata | {"render_fps": rate}
        self.simulation, self.render_mode = simulation, render_mode
        self._derive()

    def _derive(self) -> None:
        simulation = self.simulation
        self.task, self.world, self.frameskip = simulation.task, simulation.world, simulation.frameskip
        self._window = Window(type(self.task).__name__, self.metadata["render_fps"])

    def set_parameters(self, **values: Any) -> None:
        """Give parameters their `values`, each a number or a `Uniform`, from each world's next episode."""
        self.simulation.set_parameters(values)

    def set_policies(self, policies: Mapping[str, Any]) -> None:
        """Change who plays other agents, from each world's next episode. It takes what `policies` does."""
        self.simulation.set_policies(policies)

    def render(self) -> Any:
        picture = None if self.render_mode is None else rendering.pictures(self.simulation)[0]
        if picture is not None and self.render_mode == "human":
            self._window.show(picture)
            return None
        return picture

    def close(self) -> None:
        self._window.close()
        self.simulation.close()


class GymnasiumAdapter(TaskAdapter):
    """One whose caller plays agents of one behaviour."""

    def _derive(self) -> None:
        super()._derive()
        self._agents = self.simulation.players[0]
        # For `policy_kwargs` in another process, where a sensor's own functions may not pickle.
        self.sensor_specs = self._agents.suite.specs

    @property
    def sensors(self) -> dict[str, Sensor]:
        """By name, in the order of the observation space."""
        return dict(self._agents.suite.sensors)

    @property
    def spec(self) -> EnvSpec | None:
        return vars(self).get("spec")

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        vars(self)["spec"] = copyable(spec)

    @property
    def environment_record(self) -> dict[str, Any]:
        """As plain data, for `policy_kwargs` in another process."""
        return record_of(self.spec, self.sensors, self.simulation)
