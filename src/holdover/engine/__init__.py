"""Takes events from the hooks, asks the trackers and the checks, and lets one policy decide."""
