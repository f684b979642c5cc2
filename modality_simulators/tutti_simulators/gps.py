"""A person on the move, and the satellite receiver that they carry."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from random import Random
from typing import Annotated, Any, ClassVar, Literal

import pydantic

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.car import STEP_S, TOP_SPEED_M_S, Car
from tutti_simulators.receiver import SKIES, Receiver, Sky
from tutti_simulators.routes import Route
from tutti_simulators.simulator import (
    MOST_SAMPLES,
    RAW,
    Argument,
    Block,
    Field,
    Sample,
    Settings,
    Simulator,
    named_or,
    underscored,
)
from tutti_simulators.ways import Pose, pose_of

_FIX_INTERVAL_S = 0.1
_HALF_THE_EARTH_M = 20_000_000
PACES_M_S = {"walk": (1.1, 1.6), "cycle": (4.0, 6.5), "drive": (11.0, 16.0)}


class GpsSettings(Settings):
    hz: float = pydantic.Field(default=1, ge=0.01, le=10, description="Fixes a second, at device level")
    profile: Annotated[
        Literal["ideal", "open_sky", "city", "indoors"] | pydantic.InstanceOf[Sky], named_or(Sky, SKIES), underscored
    ] = pydantic.Field(default="open_sky", description="The sky; see below. Or [a file](fitting.md)")
    mode: Literal["walk", "cycle", "drive"] = pydantic.Field(
        default="walk", description="Sets the usual speed. With `drive`, [it moves as a car can](#one-body)"
    )
    routes: dict[str, pydantic.InstanceOf[Route]] = {}

    @property
    def sky(self) -> Sky:
        return SKIES[self.profile] if isinstance(self.profile, str) else self.profile


class Gps(Simulator):
    modality = "gps"
    settings_type = GpsSettings
    settings: GpsSettings
    arguments: ClassVar = {
        "walk": Argument(float, "Metres to go straight ahead", -_HALF_THE_EARTH_M, _HALF_THE_EARTH_M),
        "to_lat": Argument(float, "Latitude to face and go to", -90, 90),
        "to_lon": Argument(float, "Longitude to face and go to", -180, 180),
        "route": Argument(str, "One of the suite's `[routes]`, to follow from its start"),
        "speed": Argument(
            float, "Metres a second; 0 stays put. Without it, a move takes its time only at device level", 0, 1000
        ),
        "within": Argument(float, "Seconds. At device level, hurry so that the move takes no longer", 0.01, 1e6),
    }
    together = (("to_lat", "to_lon"),)
    rivals = (("walk", "to_lat"), ("walk", "route"), ("to_lat", "route"))
    fields: ClassVar = {
        "lat": Field(float, "Degrees north"),
        "lon": Field(float, "Degrees east"),
        "alt_m": Field(float, "Height above sea level"),
        "accuracy_m": Field(float, "Radius that holds 68% of fixes"),
        "speed_m_s": Field(float, "Speed over the ground"),
        "course_deg": Field(float, "Direction of travel, from true north"),
        "satellites": Field(int, "Satellites in use"),
        "hdop": Field(float, "Horizontal dilution of precision"),
    }

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        super().__init__(body, noise, settings)
        self._pace_m_s = noise.uniform(*PACES_M_S[self.settings.mode])
        self._receiver = Receiver(self.settings.sky, noise)
        self._route: Route | None = None
        self._route_s = self._route_m = 0.0
        self._backwards = False
        self._car = Car() if self.settings.mode == "drive" else None
        self._watched_m_s = 0.0

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        self._route = None
        distance_m, speed_m_s = self._set_out(arguments), arguments.get("speed", self._pace_m_s)
        raw, receiver = self.settings.level == "device", self._receiver
        if not speed_m_s:
            distance_m, speed_m_s, arguments = 0.0, self._pace_m_s, {}
        if raw and "within" in arguments:
            speed_m_s = max(speed_m_s, distance_m / arguments["within"])
        if (moving_s := distance_m / speed_m_s) < _FIX_INTERVAL_S:
            moving_s = _FIX_INTERVAL_S
        if raw and moving_s * self.settings.hz > MOST_SAMPLES:
            raise ValueError(f"a move of {distance_m:,.0f} m would be over {MOST_SAMPLES:,} fixes; use a stream")
        way = [pose_of(self.body, 0.0)] if raw else []
        if raw and self._car and distance_m:
            on_the_way, at_s = self._drive_there(distance_m, speed_m_s, arguments, way)
            moving_s, distance_m = way[-1][0], 0.0
        else:
            on_the_way, at_s = self._travel(speed_m_s, moving_s, arguments, way) if raw else ((), 0.0)
            self._move(distance_m - speed_m_s * at_s, arguments)
            way += [pose_of(self.body, moving_s)] if raw else ()
        receiver.advance(moving_s - at_s)
        # The event that ends a move is always sent, and at device level it waits for the sky.
        end_s = moving_s + receiver.blind_s if raw else moving_s if "speed" in arguments else _FIX_INTERVAL_S
        receiver.blind_s = 0
        last = Sample(end_s, name, self._fix(speed_m_s if distance_m else 0.0))
        return Block(self.modality, (*on_the_way, last), {"lat": self.body.lat, "lon": self.body.lon}, way=way or ())

    def sample(self, name: str, elapsed_s: float, /, **arguments: Any) -> Sample | None:
        """With a `route`, a place or a `speed`, the body moves on by itself. With none, it is where tasks put it."""
        self.check(arguments)
        return self._reading(name, elapsed_s, self._go_on(elapsed_s, arguments) or self._watched_m_s)

    def watch(self, name: str, elapsed_s: float, body: Body, speed_m_s: float) -> Sample | None:
        self._watched_m_s = speed_m_s
        try:
            return super().watch(name, elapsed_s, body, speed_m_s)
        finally:
            self._watched_m_s = 0.0

    def way_ahead(self, period_s: float, /, **arguments: Any) -> Sequence[Pose]:
        if not arguments or "walk" in arguments:
            return ()
        twin, steps = copy(self), min(math.ceil(period_s / STEP_S - 1e-9), 600)
        twin.body, twin._car, way = copy(self.body), copy(self._car), [pose_of(self.body, 0.0)]
        for step in range(1, steps + 1):
            twin._go_on(period_s / steps, arguments)
            way.append(pose_of(twin.body, period_s * step / steps))
        return way

    def _go_on(self, elapsed_s: float, arguments: Mapping[str, Any]) -> float:
        """Returns the speed."""
        fresh, left_m = self._route is None, self._set_out(arguments)
        speed_m_s, route = arguments.get("speed", self._pace_m_s), self._route
        step_m, is_recorded = speed_m_s * elapsed_s, route is not None and route.times_s and "speed" not in arguments
        if route is not None and is_recorded:
            self._route_s += elapsed_s * (not fresh)
            step_m = route.along_at(self._route_s + elapsed_s * fresh) - self._route_m
        elif self._car and arguments and "walk" not in arguments:
            steps = 0 if fresh and route else min(math.ceil(elapsed_s / STEP_S - 1e-9), 10_000)
            if not steps:
                self._move(0, arguments)
            for _ in range(steps):
                self._drive(math.inf, speed_m_s, elapsed_s / steps, arguments)
            return self._car.speed_m_s
        step_m = left_m if "walk" in arguments else step_m if arguments.keys() == {"speed"} else min(step_m, left_m)
        if speed_m_s or fresh:
            self._move(0 if fresh and route else step_m, arguments if speed_m_s or route else {})
        return float(step_m / elapsed_s)

    def improvise(self) -> Block | None:
        settings, followed = self.settings, self._route
        if followed and self._route_m >= followed.along_m[-1] and self._route_s >= (followed.times_s or [0])[-1]:
            return None
        name, period_s = RAW if settings.level == "device" else "fix", 1 / settings.hz
        sample, waited_s = None, 0.0
        while sample is None:
            waited_s += period_s
            if settings.routes:
                sample = self.sample(name, period_s, route=next(iter(settings.routes)))
            else:
                self.body.walk(self._pace_m_s * period_s)
                sample = self._reading(name, period_s, self._pace_m_s)
        sample.offset_s = waited_s
        return Block(self.modality, (sample,))

    def _travel(
        self, speed_m_s: float, moving_s: float, arguments: Mapping[str, Any], way: list[Pose]
    ) -> tuple[Sequence[Sample], float]:
        """The fixes before the end of a move, and how much of its time they take."""
        samples, at_s, period_s = list[Sample](), 0.0, 1 / self.settings.hz
        while at_s + period_s < moving_s:
            at_s += period_s
            self._move(speed_m_s * period_s, arguments)
            way.append(pose_of(self.body, at_s))
            samples += self._raw(at_s, speed_m_s)
        return samples, at_s

    def _drive_there(
        self, left_m: float, speed_m_s: float, arguments: Mapping[str, Any], way: list[Pose]
    ) -> tuple[Sequence[Sample], float]:
        """The same, by car."""
        assert self._car is not None
        period_s, samples, fixed_s = 1 / self.settings.hz, list[Sample](), 0.0
        steps = math.ceil(period_s / STEP_S - 1e-9)  # to a fix
        if left_m / min(speed_m_s, TOP_SPEED_M_S) > MOST_SAMPLES * STEP_S:
            raise ValueError(f"a drive of {left_m:,.0f} m would take over {MOST_SAMPLES * STEP_S:,.0f} s; use a stream")
        if "route" in arguments:
            self._move(0, arguments)
            way[:] = [pose_of(self.body, 0.0)]
        for step in range(1, 10 * MOST_SAMPLES):
            left_m = self._drive(left_m, speed_m_s, period_s / steps, arguments)
            way.append(pose_of(self.body, step * period_s / steps))
            if not left_m:
                break
            if not step % steps:
                samples += self._raw(fixed_s := way[-1][0], self._car.speed_m_s)
        return samples, fixed_s

    def _drive(self, left_m: float, speed_m_s: float, step_s: float, arguments: Mapping[str, Any]) -> float:
        """Returns 0 once it has arrived."""
        assert self._car is not None
        if "to_lat" in arguments:
            return (
                0.0
                if self._car.towards(self.body, arguments["to_lat"], arguments["to_lon"], speed_m_s, step_s)
                else left_m
            )
        if "route" in arguments and (route := self._route) is not None:
            self._route_m = self._car.along(self.body, route, self._route_m, speed_m_s, step_s)
            return left_m if self._route_m < route.along_m[-1] else 0.0
        return left_m - self._car.straight(self.body, left_m, speed_m_s, step_s, -1 if self._backwards else 1)

    def _raw(self, at_s: float, speed_m_s: float) -> list[Sample]:
        self._receiver.advance(1 / self.settings.hz)
        return [] if self._receiver.blind_s else [Sample(at_s, RAW, self._fix(speed_m_s))]

    def _reading(self, name: str, elapsed_s: float, speed_m_s: float) -> Sample | None:
        self._receiver.advance(elapsed_s)
        return None if self._receiver.blind_s else Sample(0, name, self._fix(speed_m_s))

    def _set_out(self, arguments: Mapping[str, Any]) -> float:
        """Returns how far there is to go."""
        self._backwards = arguments.get("walk", 0) < 0
        if "to_lat" in arguments:
            return geodesy.distance(self.body.lat, self.body.lon, arguments["to_lat"], arguments["to_lon"])
        if "route" not in arguments:
            return float(abs(arguments.get("walk", 0)))
        if (route := self.settings.routes.get(arguments["route"])) is None:
            raise ValueError(f"the suite's [routes] has no `{arguments['route']}`")
        if route is not self._route:
            self._route, self._route_s, self._route_m = route, 0.0, 0.0
        return route.along_m[-1] - self._route_m

    def _move(self, distance_m: float, arguments: Mapping[str, Any]) -> None:
        body = self.body
        if "to_lat" in arguments:
            body.walk_towards(arguments["to_lat"], arguments["to_lon"], distance_m)
        elif "route" in arguments and self._route is not None:
            self._route_m += distance_m
            body.lat, body.lon, alt_m, course_deg = self._route.place_at(self._route_m + 1e-9)
            body.alt_m = body.alt_m if alt_m is None else alt_m
            body.heading_deg = body.heading_deg if course_deg is None else course_deg
        elif distance_m:
            body.walk(-distance_m if self._backwards else distance_m)

    def _fix(self, speed_m_s: float) -> dict[str, Any]:
        body, receiver = self.body, self._receiver
        flat_m, up_m, error_m_s = receiver.errors()
        lat, lon = geodesy.shifted(body.lat, body.lon, flat_m.real, flat_m.imag)
        return {  # rounding to whole numbers is several times quicker than to decimals
            "lat": round(lat * 1e7) / 1e7,
            "lon": round(lon * 1e7) / 1e7,
            "alt_m": round((body.alt_m + up_m) * 10.0) / 10,
            "accuracy_m": receiver.accuracy_m,
            "speed_m_s": round(abs(speed_m_s + error_m_s) * 100.0) / 100,
            "course_deg": round((body.heading_deg + 180 * self._backwards) * 10) % 3600 / 10,
            "satellites": receiver.satellites,
            "hdop": receiver.hdop,
        }
