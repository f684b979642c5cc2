"""The limit on open files, which each connection counts towards."""

import resource
from contextlib import suppress

from tutti.errors import BadInput

_USUAL = 65536
_SPARE = 48  # for logs, the store, pipes and the event loop
_FOR_RAY = 256


def require_descriptors(connections: int, *, on_ray: bool) -> None:
    """Raises the soft limit, which children inherit. The usual 1,024 is too few for a connection per scenario."""
    needed = max(connections + _SPARE, _FOR_RAY * on_ray)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return
    wanted = max(soft, _USUAL, 2 * needed)
    with suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard == resource.RLIM_INFINITY else min(wanted, hard), hard)
        )
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if soft < needed:
        for_ray = needed > connections + _SPARE
        what, other = (
            ("Ray needs", "give --local") if for_ray else (f"{connections:,} connections need", "use fewer at once")
        )
        raise BadInput(
            f"{what} {needed:,} open files, and this process may have {soft:,}; raise `ulimit -n`, or {other}"
        )
