"""From a pile of unlabelled rows to a model, one label at a time. `deciban label` is a page over `Labeller`."""

from deciban.labelling.journal import Point, Step
from deciban.labelling.labeller import Labeller
from deciban.labelling.questions import Doubt, Progress, Row

__all__ = ["Doubt", "Labeller", "Point", "Progress", "Row", "Step"]
