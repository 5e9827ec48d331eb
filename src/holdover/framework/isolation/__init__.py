"""`holdover check`: an experiment in which tasks of different tenants each carry a canary."""
