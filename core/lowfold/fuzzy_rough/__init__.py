"""Feature reduction by fuzzy-rough dependency."""

from lowfold.fuzzy_rough.selector import FuzzyRoughSelector

__all__ = ["FuzzyRoughSelector"]
