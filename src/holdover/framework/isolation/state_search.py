"""Looks for other tasks' canaries in what belongs to one task alone.

What several tasks reach is left to holdover's watching, which can tell a store that is split by
tenant or session from one that is not.
"""

from typing import Any

from holdover.framework.isolation.tasks import Ledger, Sighting, Task
from holdover.state.shapes import ATOM_IDS, Form, shape_of

_MOST_OBJECTS = 2_000_000


def search(ledger: Ledger) -> tuple[list[Sighting], list[str]]:
    """Also returns the paths that were too large to search."""
    too_large: list[tuple[str, tuple[int, ...]]] = []
    reached: dict[int, tuple[Task, object]] = {}  # the objects are kept, so that no address is reused
    shared: set[int] = set()
    found: list[tuple[Sighting, tuple[int, ...]]] = []
    for task in ledger.tasks.values():
        queue: list[tuple[Any, str, tuple[int, ...]]] = [(root, "", ()) for root in task.roots]
        for value, path, above in queue:
            if type(value) is str:
                found += [(Sighting(owner, task, "state", path), above) for owner in ledger.owners([value]) - {task}]
            elif id(value) in reached:
                if reached[id(value)][0] is not task:
                    shared.add(id(value))
            elif id(type(value)) not in ATOM_IDS:
                reached[id(value)] = (task, value)
                inside, parts = (*above, id(value)), _parts(value)
                if len(queue) + len(parts) > _MOST_OBJECTS:
                    too_large.append((path, inside))
                    continue
                # Two names, the executor's and its field's, are the program's own words; deeper keys may be data.
                queue += [
                    (part, f"{path}.{name}".lstrip(".") if name and len(above) < 2 else path, inside)
                    for name, part in parts
                ]
    sightings = [sighting for sighting, above in found if shared.isdisjoint(above)]
    return sightings, [path for path, above in too_large if shared.isdisjoint(above)]


def _parts(value: object) -> list[tuple[Any, Any]]:
    shape = shape_of(type(value))
    if shape.form == Form.VALUE:
        return [("", part) for part in (shape.read_data(value) if shape.read_data else [shape.read(value)])]
    if shape.form in (Form.EQUIPMENT, Form.OBJECT):
        return list(shape.read(value).items())
    if shape.form in (Form.SEQUENCE, Form.MAPPING, Form.SET):
        return [("", item) for item in shape.read(value)]
    return []
