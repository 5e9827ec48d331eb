"""Lays out a workflow's graph from top to bottom, in layers."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from holdover.outputs.report.labels import columns, short_labels
from holdover.records import Graph

_MOST_EXECUTORS = 40
_MOST_EDGES = 120
_MOST_COLUMNS = 24
_COLUMN_WIDTH = 7.3  # of the page's monospace font at 12px
_NODE_HEIGHT = 34
_LAYER_PITCH = 72
_GAP = 20
_MARGIN = 20

Pair = tuple[str, str]


@dataclass(eq=False)
class Node:
    """An executor or, with no name, the place where a long edge passes through a layer."""

    name: str | None = None
    label: str = ""
    width: float = 0
    height: float = _NODE_HEIGHT
    x: float = 0  # of the centre
    y: float = 0  # of the top
    above: list["Node"] = field(default_factory=list, repr=False)
    below: list["Node"] = field(default_factory=list, repr=False)


class Edge(NamedTuple):
    path: str
    down: bool
    up: bool


class Layout(NamedTuple):
    width: float
    height: float
    nodes: list[Node]
    edges: list[Edge]
    executors_left_out: int
    edges_left_out: int


def lay_out(graph: Graph, marked: Collection[str]) -> Layout:
    """A graph that is too big to read is cut down to the marked executors and those nearest to them."""
    every_edge = list(dict.fromkeys(graph.edges))
    every_name = list(dict.fromkeys([*graph.executors, *(name for edge in every_edge for name in edge)]))
    names = _nearest(every_name, every_edge, marked)
    nodes = {name: _node(name, label) for name, label in short_labels(names, _MOST_COLUMNS).items()}
    pairs = [edge for edge in every_edge if edge[0] in nodes and edge[1] in nodes][:_MOST_EDGES]
    downward = _downward(names, pairs)
    depths = _depths(names, downward)

    layers: list[list[Node]] = [[] for _ in range(max(depths.values(), default=0) + 1)]
    for name, node in nodes.items():
        layers[depths[name]].append(node)
    routes = {}
    for upper, lower in downward:
        route = [nodes[upper]]
        for layer in layers[depths[upper] + 1 : depths[lower]]:
            layer.append(Node())
            route.append(layer[-1])
        route.append(nodes[lower])
        for above, below in pairwise(route):
            above.below.append(below)
            below.above.append(above)
        routes[upper, lower] = route

    width = _place(layers)
    edges = [Edge(_path(route), pair in pairs, pair[::-1] in pairs) for pair, route in routes.items()]
    edges += [Edge(_loop(nodes[source]), True, False) for source, target in pairs if source == target]
    height = (len(layers) - 1) * _LAYER_PITCH + _NODE_HEIGHT + 2 * _MARGIN
    return Layout(
        width, height, list(nodes.values()), edges, len(every_name) - len(names), len(every_edge) - len(pairs)
    )


def _nearest(names: list[str], edges: list[Pair], marked: Collection[str]) -> list[str]:
    neighbours = _targets([*edges, *((target, source) for source, target in edges)])
    queue = [name for name in names if name in marked] or names[:1]
    seen = set(queue)
    for name in queue:
        queue += [other for other in dict.fromkeys(neighbours[name]) if other not in seen]
        seen.update(neighbours[name])
    chosen = set([*queue, *(name for name in names if name not in seen)][:_MOST_EXECUTORS])
    return [name for name in names if name in chosen]


def _targets(edges: Iterable[Pair]) -> defaultdict[str, list[str]]:
    targets = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    return targets


def _downward(names: list[str], edges: list[Pair]) -> list[Pair]:
    """Each joined pair once, with the edges that close a cycle turned round."""
    targets, entered = _targets(edges), {target for _, target in edges}
    finished: dict[str, int] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for target in targets[name]:
                visit(target)
            finished[name] = len(finished)

    for name in sorted(names, key=entered.__contains__):
        visit(name)
    return list(dict.fromkeys((a, b) if finished[a] > finished[b] else (b, a) for a, b in edges if a != b))


def _depths(names: list[str], downward: list[Pair]) -> dict[str, int]:
    uppers = _targets((lower, upper) for upper, lower in downward)
    depths: dict[str, int] = {}
    for name in TopologicalSorter({name: uppers[name] for name in names}).static_order():
        depths[name] = max((depths[upper] + 1 for upper in uppers[name]), default=0)
    return depths


def _node(name: str, label: str) -> Node:
    return Node(name, label, max(64, columns(label) * _COLUMN_WIDTH + 26))


def _place(layers: list[list[Node]]) -> float:
    """Moves each node towards its neighbours, which also undoes most crossings. Returns the width."""
    for layer in layers:
        _spread(layer, dict.fromkeys(layer, 0.0))
    for going_down in (True, False, True):
        for layer in layers if going_down else reversed(layers):
            pulls = {node: (node.above if going_down else node.below) or [node] for node in layer}
            _spread(layer, {node: fmean(other.x for other in others) for node, others in pulls.items()})
    nodes = [node for layer in layers for node in layer]
    left = min((node.x - node.width / 2 for node in nodes), default=0)
    for depth, layer in enumerate(layers):
        for node in layer:
            node.x += _MARGIN - left
            node.y = _MARGIN + depth * _LAYER_PITCH
    return max((node.x + node.width / 2 for node in nodes), default=0) + _MARGIN


def _spread(layer: list[Node], wanted: dict[Node, float]) -> None:
    """Sets the nodes side by side, in the order and about the centre that they want."""
    layer.sort(key=wanted.__getitem__)
    edge = 0.0
    for node in layer:
        node.x = edge + node.width / 2
        edge += node.width + _GAP
    shift = sum(wanted[node] - node.x for node in layer) / max(len(layer), 1)
    for node in layer:
        node.x += shift


def _port(node: Node, other: Node, siblings: list[Node]) -> float:
    """Where an edge meets a node, so that arrowheads do not pile up on one spot."""
    rank = sorted(siblings, key=lambda sibling: sibling.x).index(other)
    return node.x + (rank - (len(siblings) - 1) / 2) * min(18, node.width * 0.8 / len(siblings))


def _path(route: list[Node]) -> str:
    steps = []
    for above, below in pairwise(route):
        x1, x2 = _port(above, below, above.below), _port(below, above, below.above)
        y1, y2 = above.y + above.height, below.y
        middle = (y1 + y2) / 2
        steps.append(f"{x1:.1f} {y1}V{y1 + 6}C{x1:.1f} {middle} {x2:.1f} {middle} {x2:.1f} {y2 - 6}V{y2}")
    return "M" + "L".join(steps)


def _loop(node: Node) -> str:
    return f"M{node.x + node.width / 2:.1f} {node.y + 8}c16 -6 16 24 0 18"
