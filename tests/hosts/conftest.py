# These need the hosts' packages, which hold other dependencies back. `nox -s hosts` installs them and names the folder.
collect_ignore = ["servers"]
