"""Likelihoods that read several columns, or the places of a vector, at once. Importing one registers it."""

from deciban.likelihoods.joint import combinations, gaussian, vectors

__all__ = ["combinations", "gaussian", "vectors"]
