"""Runs and lines of code, in the form that records have them."""

import os
import sys
from functools import lru_cache

from holdover import privacy
from holdover.owners import Site, Stamp, Task
from holdover.records import Side


def side(stamp: Stamp, executor: str | None, at: float | None = None, tokens: int = 0) -> Side:
    return Side(
        run=stamp.run,
        task=task_name(stamp.task),
        time=at or stamp.time,
        executor=executor,
        site=stamp.site and where(stamp.site),
        tenant=stamp.task.tenant,
        user=stamp.task.user,
        conversation=stamp.task.conversation,
        label=stamp.label,
        tokens=tokens,
    )


def task_name(task: Task) -> str:
    """The same for every turn of a conversation, in whichever process."""
    link = task.conversation or task.session
    return privacy.digest("\n".join(filter(None, (str(task.tenant), task.user, link))))[:10] if link else task.id


@lru_cache(maxsize=1024)
def where(site: Site | None) -> str:
    """file:line, from the working folder if the file lies in it."""
    if site is None:
        return "an unknown line"
    file, line = site
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell and (cell := shell.compile.format_code_name(file)):  # a notebook's file is a temporary name
        return f"{' '.join(cell)}:{line}"
    try:
        folder = os.getcwd() + os.sep
    except FileNotFoundError:
        folder = os.sep
    return f"{file.removeprefix(folder) if file.startswith(folder) else os.path.basename(file)}:{line}"
