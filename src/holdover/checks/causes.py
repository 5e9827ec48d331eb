"""The root cause of carried state: which shared thing lets it outlive its task."""

from weakref import WeakKeyDictionary

from holdover.checks.evidence import Cause
from holdover.owners import Stamp
from holdover.state.nodes import Node
from holdover.trackers.instances import Instance, Instances, RunInfo
from holdover.trackers.views import View
from holdover.trackers.writes import Written


class Causes:
    def __init__(self, instances: Instances) -> None:
        self.instances = instances
        # One shared object is one root cause, by whichever path it is reached.
        self._first: WeakKeyDictionary[Node, Cause] = WeakKeyDictionary()

    def of(self, info: RunInfo, view: View, state: Written, writer: Stamp) -> Cause:
        place, instance = state.place, info.instance
        if info.task.resumed and writer.run and state.write.authors[0].instance is None:  # a restore put it there
            return Cause("foreign-checkpoint")
        if known := self._first.get(place.node):
            return known
        above = view.snapshot.above(state.path)
        built = next((each.node.site for each in reversed(above) if each.node.site), instance.built)
        if place.route != "field" or not state.private:
            code = "shared-object" if place.route == "field" else place.route
            subject = place.path if place.route == "field" else state.write.field
            cause = self._first[place.node] = Cause(code, subject, place.site or built, anywhere=True)
            return cause
        if not place.private:
            return Cause("agent-setting", place.path, built)
        if instance.form != "agent" and (info.reused or writer.instance == instance.id):
            return reused(instance)
        mixed = {id(each) for each, history in zip(view.snapshot.places, view.histories, strict=True) if history.mixed}
        shared = next((each for each in above if id(each) in mixed and each.private), place)
        inner = self.instances.get(shared.node)
        if inner and inner.form != "agent":
            return reused(inner)
        if shared is above[0] and instance.form == "workflow":
            return Cause("shared-executor", view.path, shared.node.site)
        return Cause("private-object", shared.path, shared.node.site or built)


def reused(instance: Instance) -> Cause:
    return Cause(f"reused-{'agent' if instance.form == 'agent' else 'workflow'}", instance.name, instance.built, True)
