"""The distribution of discrete actions while training, which no saved model names."""

import copy
from typing import Any

import torch
from stable_baselines3.common.distributions import MultiCategoricalDistribution
from torch import Tensor

HOLDS = (1, 2, 4, 8, 16, 32)  # the mean steps for which noise is kept, row by row, as games differ in pace


class Branches(MultiCategoricalDistribution):
    """All branches in one softmax, as (branches, choices, batch), which is quicker than torch's own.

    A sample is the likeliest action once Gumbel noise is added. While `is_searching`, a rollout keeps that
    noise for some steps, as `sde_sample_freq` does for continuous actions. A fresh draw at each step makes a
    body jitter in place, and find no reward.
    """

    log_probs: Tensor

    def __init__(self, action_dims: list[int], device: torch.device) -> None:
        super().__init__(action_dims)
        sizes = torch.tensor(action_dims, device=device)[:, None]
        choices = torch.arange(max(action_dims), device=device)
        self.columns = (sizes.cumsum(0) - sizes + choices).clamp(max=sum(action_dims) - 1)
        self.padding = torch.where(choices < sizes, 0.0, -1e4)[..., None]
        self.is_searching = False
        self.next_noise: Tensor | None = None  # for one sample alone, as an opponent may share this policy
        self._held: Tensor | None = None

    def before_step(self, rows: int) -> None:
        """Of a rollout."""
        if self.is_searching:
            fresh, holds = self._noise(rows), torch.tensor(HOLDS)[torch.arange(rows) % len(HOLDS)]
            is_due = (torch.rand(rows) * holds < 1).to(fresh.device)
            self.next_noise = self._held = fresh if self._held is None else fresh.where(is_due, self._held)

    def proba_distribution(self, action_logits: Tensor) -> Any:
        logits = action_logits.t().index_select(0, self.columns.ravel()).view(*self.columns.shape, -1)
        given, self.next_noise = copy.copy(self), None  # so that the policy holds no graph, and pickles
        given.log_probs = (logits + self.padding).log_softmax(dim=1)
        return given

    def log_prob(self, actions: Tensor) -> Tensor:
        chosen = actions.long().reshape(len(actions), -1).t()
        return self.log_probs.gather(1, chosen[:, None]).sum(dim=(0, 1))

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(dim=(0, 1))

    def sample(self) -> Tensor:
        noise = self._noise(self.log_probs.shape[-1]) if self.next_noise is None else self.next_noise
        return (self.log_probs + noise).max(dim=1).indices.t()

    def mode(self) -> Tensor:
        return self.log_probs.max(dim=1).indices.t()

    def _noise(self, rows: int) -> Tensor:
        uniform = torch.rand(*self.columns.shape, rows, device=self.columns.device)
        return uniform.clamp_(min=1e-30).log_().neg_().log_().neg_()
