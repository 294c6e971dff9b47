"""Which policy plays which agents in which worlds, and the dialogue with each."""

from collections.abc import Sequence

import numpy as np

from gridworld_sensors.core.agents import Agents
from gridworld_sensors.core.results import Result
from gridworld_sensors.policies.policy import Policy, Request
from gridworld_sensors.sensors.suite import ALL
from gridworld_sensors.world.randomness import fill_uniform, stream_number


class Assignment:
    """A policy and its agents."""

    def __init__(self, agents: Agents, policy: Policy) -> None:
        self.agents, self.policy = agents, policy
        worlds, count = len(agents.world), agents.rules.agents
        self.now = np.zeros((worlds, count), bool)  # the agents that it plays in this episode of each world
        self.next = np.zeros(count, bool)  # and those that it will play from a world's next reset, if drawn
        self.unheard = Result.blank(worlds, count)  # what they have earned since their last request
        self.request: Request | None = None  # that has been sent and not yet acted on
        self.commands = np.zeros((worlds * count, agents.codec.width))  # its last, by agent id

    @property
    def period(self) -> int | None:
        """The frames between its decisions, or None if it decides when the caller does."""
        return self.policy.frameskip if self.policy.skips_frames else 1

    def tell(
        self, waiting: np.ndarray, ended: np.ndarray, last: Result, peek: bool = False
    ) -> Request | None:
        """Look once, and send requests for its agents among `waiting` and `ended`, both (worlds, agents).

        Returns the one that needs a decision.
        """
        agents = self.agents
        told = (waiting | ended) & self.now
        worlds = np.flatnonzero(told.any(axis=1))
        if not len(worlds):
            return None
        seen = agents.observe(None if len(worlds) == len(told) else worlds, peek=peek).observations
        earned = last.replace(reward=self.unheard.reward, terms=self.unheard.after(last.unpaid()).terms)
        request = None
        for chosen, over in ((ended, True), (waiting, False)):
            mine = (chosen & told)[:, agents.index]
            if mine.all():
                request = agents.request(seen, earned, ALL, ended=over)
            elif mine.any():
                some = {name: values[mine[worlds].ravel()] for name, values in seen.items()}
                request = agents.request(some, earned, np.flatnonzero(mine), ended=over)
            else:
                request = None
                continue
            self.policy.request(request)
        self.forget(told)
        return request

    def forget(self, which: np.ndarray) -> None:
        for earned in (self.unheard.reward, *self.unheard.terms.values()):
            earned[which] = 0

    def decide(self, request: Request) -> None:
        try:
            actions = self.policy.decide(request)
            self.commands[request.agents] = self.agents.codec.decode(actions, request.agents.shape)
        except (TypeError, ValueError) as error:
            raise ValueError(f"the policy of behaviour {request.side!r}: {error}") from error


class Roster:
    """The agents that are in no assignment are the caller's, or follow the task's script."""

    def __init__(self, worlds: int, agents: int) -> None:
        self.assignments: list[Assignment] = []
        self.dismissed = np.zeros((worlds, agents), bool)  # finished agents whose policies have heard so
        self.asked = False  # whether the requests of the coming frame are out

    def assign(self, slots: np.ndarray, *options: Assignment | None, at_once: bool = False) -> None:
        """Hand agents to policies, or to the script: from each world's next episode, or `at_once` to one."""
        self.assignments += [each for each in options if each and each not in self.assignments]
        for each in self.assignments:
            each.next[slots] = each in options
            if at_once:
                each.now[:, slots] = each in options

    def playing(self, slot: int, world: int = 0) -> Assignment | None:
        return next((each for each in self.assignments if each.now[world, slot]), None)

    def ask(self, last: Result, active: np.ndarray, repeating: bool = False) -> list[Request]:
        """Send the requests of the `active` worlds, unless that is done, and return those that wait.

        While an action is `repeating`, policies that decide only when the caller does are left alone.
        """
        due = [each for each in self.assignments if each.period or not repeating]
        if not self.asked:
            for each in due:
                period = each.period or 1
                asked = (active if period == 1 else active & (each.agents.world.steps % period == 0))[:, None]
                ended = asked & last.finished & ~self.dismissed & each.now
                each.request = each.tell(asked & ~last.finished, ended, last)
                self.dismissed |= ended
            self.asked = True
        return [each.request for each in due if each.request]

    def fill(self, commands: np.ndarray) -> None:
        """Have the policies decide what they were asked, and write their agents' commands."""
        for each in self.assignments:
            if each.request:
                each.decide(each.request)
            commands[each.now] = each.commands[each.now.ravel()]

    def covers(self, players: Sequence[Agents]) -> bool:
        """Whether no agent is left to the script."""
        worlds, free = self.dismissed.shape
        for player in players:
            free -= player.count
        free *= worlds
        for each in self.assignments:
            free -= int(np.count_nonzero(each.now))
        return not free

    def pay(self, result: Result) -> None:
        """A frame has passed."""
        for each in self.assignments:
            each.unheard, each.request = result.after(each.unheard), None
        self.asked = False

    def end(self, worlds: np.ndarray, last: Result) -> None:
        """Tell the policies how the episodes of some worlds ended."""
        ended = np.zeros_like(self.dismissed)
        ended[worlds] = ~self.dismissed[worlds]
        for each in self.assignments:
            each.tell(np.zeros_like(ended), ended, last, peek=self.asked)

    def begin(self, worlds: np.ndarray) -> None:
        """New episodes have begun in some worlds."""
        self.dismissed[worlds], self.asked = False, False
        if not self.assignments:
            return
        for each in self.assignments:
            each.now[worlds], each.request = each.next, None
            each.agents.reset(worlds)
            each.forget(worlds)
        if len(self.assignments) > 1:
            self._draw(worlds)
        for each in [each for each in self.assignments if not (each.now.any() or each.next.any())]:
            self.assignments.remove(each)
            each.agents.suite.close()

    def _draw(self, worlds: np.ndarray) -> None:
        """Pick one of each agent's policies, by its episode's key alone, so that a saved state keeps it."""
        options = np.sum([each.next for each in self.assignments], axis=0)
        if options.max() < 2:
            return
        episodes, draws = (
            self.assignments[0].agents.world.episodes[worlds],
            np.empty((len(worlds), len(options))),
        )
        episodes["steps"] = 0
        fill_uniform(episodes, stream_number("policies"), draws)
        left = (draws * options).astype(int)
        for each in self.assignments:
            each.now[worlds] = each.next & (left == 0)
            left -= each.next
