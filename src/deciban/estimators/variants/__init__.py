"""The five estimators that stand in for those of `sklearn.naive_bayes`."""
