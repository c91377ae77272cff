"""LIFT and its reducers: accuracy, speed and scale."""
