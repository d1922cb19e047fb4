"""Likelihoods that read several columns at once. Importing one registers it."""

from deciban.likelihoods.joint import combinations, gaussian

__all__ = ["combinations", "gaussian"]
