"""Reads Python objects into fields and digests, without running their code. It knows nothing of runs."""

from holdover.state import classes, libraries, shapes, standard

shapes.rules += [standard.shape_for, libraries.shape_for, classes.shape_for]
