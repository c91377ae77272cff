"""Measures of the information that projected rows hold about their class, with their gradients."""
