"""Pictures of a model. matplotlib is imported when the first one is drawn."""

from lowfold_service.plots.kinds import MEDIA_TYPES, PLOTS, Format, Plot, choose, plots_of

__all__ = ["MEDIA_TYPES", "PLOTS", "Format", "Plot", "choose", "plots_of"]
