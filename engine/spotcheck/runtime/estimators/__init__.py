"""The scikit-learn estimators that hold our own ways of fitting."""
