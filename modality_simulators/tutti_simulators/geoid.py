"""How far sea level lies above the WGS 84 ellipsoid, to within a few metres in most places."""

from functools import cache
from importlib.resources import files

_STEP_DEG = 5


@cache
def _grid() -> list[list[int]]:
    lines = files(__package__).joinpath("geoid.txt").read_text(encoding="utf-8").splitlines()
    return [list(map(int, line.split())) for line in lines if not line.startswith("#")]


def geoid_height_m(lat: float, lon: float) -> float:
    grid = _grid()
    (row, north), (column, east) = (
        divmod((min(max(lat, -90), 90) + 90) / _STEP_DEG, 1),
        divmod((lon + 180) / _STEP_DEG, 1),
    )
    below, above = (
        (1 - east) * line[int(column) % len(line)] + east * line[int(column + 1) % len(line)]
        for line in (grid[int(row)], grid[min(int(row) + 1, len(grid) - 1)])
    )
    return (1 - north) * below + north * above
