"""The scikit-learn estimators: thin layers over the model in `deciban.core`."""
