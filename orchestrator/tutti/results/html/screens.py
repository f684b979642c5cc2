"""Lays out the graph of an exploration's screens, and the heat over each of the first few."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tutti.results.explored_model import depths_of
from tutti_agents.explorer import Atlas, Box, Site

_MOST_DRAWN = 36
_DEEPEST = 10  # unless it has a finding
_WIDTH, _ROW, _ACROSS = 960, 76, 6
_HALF = 20  # of a node's height


@dataclass(frozen=True, slots=True)
class Graph:
    nodes: list[tuple[float, float, Site, str]]  # with the last move of its shortest way
    edges: list[tuple[str, str, bool]]  # its path, its move, and whether it is on a shortest way
    height: float
    left_out: int


@dataclass(frozen=True, slots=True)
class Heat:
    site: Site
    picture: str | None  # in base 64
    spots: list[tuple[Box, bool, float, float]]  # with the probability, and that as a share of the highest


def _drawn(atlas: Atlas) -> dict[str, int]:
    """The ways to the screens with findings, and then the nearest. For each, its depth."""
    depths, kept = depths_of(atlas), set[str]()
    for key in sorted(depths, key=lambda key: not atlas.sites[key].failures):
        way = [key]
        while road := depths[way[-1]][1]:
            way.append(road.source)
        if len(kept | set(way)) <= _MOST_DRAWN and (len(way) <= _DEEPEST or atlas.sites[key].failures):
            kept.update(way)
    return {key: depth for key, (depth, _) in depths.items() if key in kept}


def graph(atlas: Atlas) -> Graph:
    levels: dict[int, list[str]] = defaultdict(list)
    for key, depth in _drawn(atlas).items():
        levels[depth].append(key)
    rows = [keys[start : start + _ACROSS] for keys in levels.values() for start in range(0, len(keys), _ACROSS)]
    places: dict[str, tuple[float, float]] = {
        key: (_WIDTH / 2 + (column - (len(row) - 1) / 2) * _WIDTH / _ACROSS, _HALF + 2 + number * _ROW)
        for number, row in enumerate(rows)
        for column, key in enumerate(row)
    }
    edges: dict[tuple[str, str], tuple[str, str, bool]] = {}
    depths = depths_of(atlas)
    for road in atlas.roads.values():
        if road.source != road.target and {road.source, road.target} <= places.keys():
            (x0, y0), (x1, y1) = places[road.source], places[road.target]
            # Down from the middle, and back up a little to the right, so that the two do not coincide.
            out, into, aside = (1, -1, 0) if y1 > y0 else (-1, 1, 30) if y1 < y0 else (1, 1, 15)
            x0, x1, y0, y1 = x0 + aside, x1 + aside, y0 + out * _HALF, y1 + into * _HALF
            path = f"M{x0:g} {y0:g}C{x0:g} {y0 + out * 22:g} {x1:g} {y1 + into * 22:g} {x1:g} {y1:g}"
            if (is_shortest := depths[road.target][1] is road) or (road.source, road.target) not in edges:
                edges[road.source, road.target] = path, str(road.move), is_shortest
    moves = {key: str(road.move) for key, (_, road) in depths.items() if road}
    nodes = [(x, y, atlas.sites[key], moves.get(key, "")) for key, (x, y) in places.items()]
    return Graph(nodes, list(edges.values()), len(rows) * _ROW - _HALF, len(atlas.sites) - len(nodes))


def heats(atlas: Atlas, folder: Path) -> Iterator[Heat]:
    for key, sight in atlas.sights.items():
        file = folder / Path(sight.picture).name if sight.picture else None
        picture = base64.b64encode(file.read_bytes()).decode() if file and file.is_file() else None
        highest = max(heat for *_, heat in sight.spots) or 1
        if key in atlas.sites:
            yield Heat(atlas.sites[key], picture, [(*spot, spot[2] / highest) for spot in reversed(sight.spots)])
