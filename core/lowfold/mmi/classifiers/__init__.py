"""Classifiers of projected rows. Each is bounded in size, so a prediction's cost has a cap."""
