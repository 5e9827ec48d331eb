"""holdover finds state that outlives its task."""
