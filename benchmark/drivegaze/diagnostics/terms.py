"""What the gallery's words mean."""

from drivegaze.datasets import typicality
from drivegaze.strata.axes import CONTEXT

FAILURE_TERMS = {
    "missed cue": "The driver looked at something that the prediction leaves out.",
    "distracted": "The prediction also looks at something that the driver did not.",
    "too diffuse": "The prediction covers the right place, but spreads too wide. Against one driver's gaze, "
    "most good predictions do.",
    "too sharp": "The prediction is in the right place, but covers too little of it.",
}
MANOEUVRES = {
    "lat": "turn or lane change",
    "latlon": "turn or lane change, changing speed",
    "acc": "accelerating",
    "dec": "decelerating",
    "stop": "stopped",
}
_PRIORITIES = {"row": "with right of way", "yield": "giving way"}
_PLACES = {
    "signalized": "at traffic lights",
    "unsignalized": "at a junction with no lights",
    "roundabout": "at a roundabout",
    "highway": "at a highway merge",
}
_DISTANCES = ("near", "some way from", "far from")
STRATUM_TERMS = {
    "action": {"none": "straight on, at a steady speed"} | MANOEUVRES,
    "context": {
        name: f"{_PLACES[place]}, {_PRIORITIES[priority]}"
        for name in CONTEXT.strata
        for place, priority in [name.split("/")]
    },
    typicality.AXIS: {
        name: f"gaze {distance} the mean training map"
        for name, distance in zip(typicality.STRATA, _DISTANCES, strict=True)
    },
}
