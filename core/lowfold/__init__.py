"""Supervised feature transformations as scikit-learn estimators."""
