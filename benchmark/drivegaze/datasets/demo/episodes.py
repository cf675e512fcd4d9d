"""The situations that a synthetic drive is made of, and where its driver looks in each.

Most of the gaze follows things in the picture. Before a turn or a lane change it goes to the side
that only the driver's plan reveals, so a model gains from the task input too.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from drivegaze.datasets.demo.world import HORIZON, LANE, Look, Moment, Thing

LENGTH = 16  # frames
_PAINTS = ("#2457c5", "#e8e8e8", "#20242b", "#d9a514", "#7a3fb0")


class Cast(NamedTuple):
    """What varies between two showings of an episode."""

    sign: int  # -1 for left, 1 for right
    gap: float  # metres to the vehicle ahead
    offset: float
    paint: str
    hurried: bool

    @classmethod
    def drawn(cls, random: Random) -> "Cast":
        paint = random.choice(_PAINTS)
        return cls(
            random.choice((-1, 1)),
            random.uniform(9, 16),
            random.uniform(-1.2, 1.2),
            paint,
            random.random() < 0.5,
        )

    @property
    def side(self) -> str:
        return "left" if self.sign < 0 else "right"


class Episode(NamedTuple):
    moment: Callable[[float, Cast], Moment]  # from how far through it is, 0 to 1
    intersection: tuple[str, str] | None = None  # entered on its last frame


def _following(cast: Cast, gap: float, why: str, weight: float = 1.0) -> Moment:
    lead = Thing("vehicle", cast.offset, gap, cast.paint)
    return Moment(things=[lead], looks=[Look(lead.centre, weight, "the lead vehicle ahead", why)])


def _attend(moment: Moment, thing: Thing, weight: float, what: str, why: str) -> Moment:
    moment.things.append(thing)
    moment.looks.append(Look(thing.centre, weight, what, why))
    return moment


def _glance(moment: Moment, cast: Cast, reach: float, what: str, why: str) -> Moment:
    moment.looks.append(Look((0.5 + cast.sign * reach, HORIZON + 0.1), 3, what, why))
    return moment


def cruise(progress: float, cast: Cast) -> Moment:
    return _following(cast, cast.gap + 2 * progress, "keep a safe following distance")


def pull_away(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap + 6 * progress, "speed up as the gap opens")
    moment.acceleration = 1.0
    return moment


def brake(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap - (cast.gap - 6) * progress, "brake in time as it slows down")
    moment.acceleration, moment.braking_ahead = -1.2, True
    return moment


def pedestrian(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap + 12, "keep a safe following distance", 0.25)
    moment.acceleration = -0.8
    walker = Thing("pedestrian", cast.sign * (5 - 2.8 * progress), 13 - 6 * progress, "#f2542d")
    return _attend(moment, walker, 1, f"the pedestrian on the {cast.side}", "be ready to stop if they cross")


def lane_change(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap, "keep clear of it while moving over")
    moment.lateral, moment.acceleration = f"lane change {cast.side}", 0.8 * cast.hurried
    moment.drift = cast.sign * 1.2 * max(progress - 0.6, 0) / 0.4
    return _glance(
        moment, cast, 0.3, f"the lane on the {cast.side}", "check that it is free before changing lanes"
    )


def green_light(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap + 8, "follow it through the junction", 0.4)
    moment.side_road = 26 - 15 * progress
    light = Thing("traffic light", cast.sign * 4.5, moment.side_road, "#22dd55")
    return _attend(
        moment, light, 1, f"the green traffic light on the {cast.side}", "confirm that the way is still open"
    )


def _stop_then_turn(progress: float, cast: Cast, kind: str, what: str, why: str) -> Moment:
    moment = Moment(side_road=20 - 9 * min(progress / 0.35, 1))
    turning = progress >= 0.6
    colour = "#22dd55" if turning and kind == "traffic light" else "#ee2222"
    signal = Thing(kind, 4.2, moment.side_road or 0, colour)
    if not turning:
        moment.acceleration, moment.stopped = (-2.0, False) if progress < 0.35 else (0.0, True)
        return _attend(moment, signal, 1, what, why)
    moment.things.append(signal)
    moment.lateral, moment.acceleration = f"turn {cast.side}", 1.2
    moment.bend = cast.sign * 0.1 * max(progress - 0.8, 0) / 0.2
    return _glance(
        moment,
        cast,
        0.36,
        f"the crossing road on the {cast.side}",
        "make sure that it is clear before turning",
    )


def red_light(progress: float, cast: Cast) -> Moment:
    return _stop_then_turn(
        progress, cast, "traffic light", "the red traffic light on the right", "wait until it turns green"
    )


def stop_sign(progress: float, cast: Cast) -> Moment:
    return _stop_then_turn(
        progress, cast, "stop sign", "the stop sign on the right", "come to a full stop at the line"
    )


def side_road(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap + 14, "keep a safe following distance", 0.4)
    moment.side_road = 22 - 12 * progress
    waiting = Thing("vehicle", cast.sign * 6.2, moment.side_road + 2, "#c0392b")
    return _attend(
        moment, waiting, 1, f"the waiting vehicle on the {cast.side}", "see that it does not pull out"
    )


def enter_roundabout(progress: float, cast: Cast) -> Moment:
    distance = 22 - 9 * progress
    moment = Moment(
        acceleration=-0.9, side_road=distance, things=[Thing("island", 0, distance + 8, "#2f7d32")]
    )
    circling = Thing("vehicle", -9 + 4 * progress, distance + 1, cast.paint)
    return _attend(
        moment, circling, 1, "the circling vehicle on the left", "give way before entering the roundabout"
    )


def exit_roundabout(progress: float, cast: Cast) -> Moment:
    moment = Moment("turn right", 0.9 * cast.hurried, bend=0.22 * (1 - progress / 2))
    moment.things.append(Thing("island", -7, 11, "#2f7d32"))
    moment.looks.append(
        Look((0.5 + moment.bend, HORIZON + 0.06), 1, "the exit on the right", "steer out of the roundabout")
    )
    return moment


def let_merge(progress: float, cast: Cast) -> Moment:
    moment = _following(cast, cast.gap + 14, "keep a safe following distance", 0.4)
    moment.ramp = 1
    joining = Thing("vehicle", 1.8 * LANE - 2.8 * progress, 11 + 2 * progress, "#c0392b")
    return _attend(
        moment, joining, 1, "the merging vehicle on the right", "leave it room to join the motorway"
    )


def merge(progress: float, cast: Cast) -> Moment:
    moment = Moment("lane change left", 1.1, ramp=-1, drift=-1.2 * progress)
    passing = Thing("vehicle", -LANE - 1, 7.5 + 6 * progress, cast.paint)
    return _attend(moment, passing, 1, "the passing vehicle on the left", "find a gap and join the motorway")


ON_THE_ROAD = tuple(
    map(Episode, (cruise, lane_change, pedestrian, brake, lane_change, pull_away, cruise, pedestrian))
)
AT_INTERSECTIONS = (
    Episode(green_light, ("signalized", "right-of-way")),
    Episode(red_light, ("signalized", "yield")),
    Episode(side_road, ("unsignalized", "right-of-way")),
    Episode(stop_sign, ("unsignalized", "yield")),
    Episode(exit_roundabout, ("exit roundabout", "right-of-way")),
    Episode(enter_roundabout, ("enter roundabout", "yield")),
    Episode(let_merge, ("merge", "right-of-way")),
    Episode(merge, ("merge", "yield")),
)
