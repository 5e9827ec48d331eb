"""Reads Python objects into fields and digests, without running their code. It knows nothing of runs."""

from holdover.state import classes, http_clients, libraries, reach, shapes, standard

shapes.rules += [reach.shape_for, standard.shape_for, libraries.shape_for, http_clients.shape_for, classes.shape_for]
