"""One module for each kind of finding. A check returns evidence, and decides nothing."""
