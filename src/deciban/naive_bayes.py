"""Drop-in replacements for the five classes of `sklearn.naive_bayes`."""

from deciban.estimators.variants.categorical import CategoricalNB
from deciban.estimators.variants.counts import BernoulliNB, ComplementNB, MultinomialNB
from deciban.estimators.variants.gaussian import GaussianNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
