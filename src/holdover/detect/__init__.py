"""Tasks, and one module for each kind of finding."""
