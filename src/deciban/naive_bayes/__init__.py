"""Drop-in replacements for the five classes of `sklearn.naive_bayes`."""

from deciban.naive_bayes.categorical import CategoricalNB
from deciban.naive_bayes.counts import BernoulliNB, ComplementNB, MultinomialNB
from deciban.naive_bayes.gaussian import GaussianNB
from deciban.naive_bayes.imports import run_after_import
from deciban.naive_bayes.onnx import register

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]

# skl2onnx knows an estimator by its exact class. It is optional, and too slow to import unasked.
run_after_import("skl2onnx", register)
