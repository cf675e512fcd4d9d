"""Seeded, model-written texts in the styles of driving explanations."""

# ruff: noqa: RUF001

import random

THINGS = """
    car, automobile, vehicle, truck, lorry, van, bus, coach, taxi, cab, SUV, motorcycle, bike, bicycle,
    cyclist, pedestrian, person, people, child, children, man, men, woman, crowd, worker, police officer,
    dog, emergency vehicle, traffic light, signal, traffic signals, stop sign, road sign, crosswalk,
    crossing, intersection, junction, roundabout, lane, lanes, road, street, highway, motorway, ramp, exit,
    bridge, tunnel, curb, kerb, sidewalk, pavement, barrier, cones, construction site, building, buildings,
    shop, store, trees, horizon, vanishing point, brake lights, headlights, mirror, parking lot, bus stop,
    driver's door, T-junction, two-lane road, "SLOW" marking, 30 km/h zone, tram, trailer, gap
"""
QUALITIES = """
    red, green, white, black, blue, silver, dark, bright, large, big, small, little, slow, fast, quick,
    oncoming, approaching, parked, moving, stopped, turning, leading, distant, nearby, nearest, closer, wet,
    busy, empty, narrow, wide, main, major, next, other, second, lateral, dangerous, hazardous, possible,
    potential, slow-moving
"""
PLACES = """
    ahead, in front, in front of the driver, on the left, on the right, to the left, at the corner, in the
    distance, in the middle of the road, near the center, close to the edge, next to it, on both sides,
    behind the fence, up the hill, about 15 m away, some 2.5 meters off, (far left), at night, in the
    evening, at this time, on Main St., in lane A
"""
ACTS = """
    watches, observes, monitors, checks, scans, tracks, follows, looks at, is looking at, focuses on, sees,
    saw, concentrates on, pays attention to, keeps an eye on, glances at, notices, passes, overtakes, drove
    past, approaches, waits for, yields to, gives way to, can't see, doesn't expect, is aware of, must take
    into account, has to consider
"""
AIMS = """
    keep a safe distance, maintain a safe gap, avoid a collision, prevent an accident, make sure that it is
    safe, ensure safety, be able to stop, be ready to brake, slow down in time, reduce speed, speed up,
    accelerate, change lanes, anticipate sudden movements, predict what happens, decide when to go,
    determine whether to proceed, stay in the lane, respond quickly, react as soon as possible, comply with
    the rules, obey the law, allow them to cross, let it pass, assess the situation, evaluate the risk, find
    a way through, deal with a lot of traffic, deal with many hazards
"""
LINKS = """
    to, in order to, so as to, with a view to trying to, because there is a need to, as it helps to
"""
PEOPLE = """
    The driver, The motorist, She, He, The person driving, A careful driver, Now the driver, Then he
"""

ODDITIES = """\
**bold**|*one*|__under__|`code`|### Heading|#1|#tag|- item|* item|• item|1.|2)|(a)|(left)|[ATTN].|\
[1]|{x}|<image>|</s>|a < b|->|=>|→|>|&|R&D|&amp;|"STOP"|'yield'|“ONE WAY”|‘slow’|"go."|(wait).|it's|\
it’s|can't|won’t|cannot|drivers'|drivers’|car's|I'm|they'll|o'clock|'90s|gonna|e.g.,|i.e.|etc.|etc.)|\
vs.|approx.|No. 5|no.|Dr.|St.|Ave.,|U.S.|a.m.|5 p.m.|Plan B.|A.|The|It|This|35mph|35 mph|50km/h|\
3 m/s²|1.5m|1,000|0.75|.5|10:30|5%|$5|€5|90°|-5°C|±2|~10|2x|3×4|10-15|10–15|1/2|3 1/2|½|24/7|2nd|\
I-95|U-turn|stop-and-go|left-|1.5-second|and/or|left/right|w/|N/A|(120, 340)|[0.12, 0.5, 0.33]|x=3|\
x_min|5'6"|12 345 678|2024-05-01|...|…|. . .|--|—|–|---|!|?!|:|;|,|.|:)|café|naïve|🚗|⚠️|✅|\
frame_01.png|https://example.com/a?b=1|me@example.com|**Region 1:**|Note:|**Why?**|end.The|\
left,right|yes;no|\\n|<s>"""


def _choices(words):
    return [" ".join(choice.split()) for choice in words.split(",")]


_THINGS, _QUALITIES, _PLACES, _ACTS, _AIMS, _LINKS, _PEOPLE = map(
    _choices, (THINGS, QUALITIES, PLACES, ACTS, AIMS, LINKS, PEOPLE)
)
_ODDITIES = [*ODDITIES.split("|"), "<|im_end|>", "| a | b |", "|---|---|"]


def driving_pairs(count, seed, most_references=1):
    """Candidates and lists of references, of about 50 words each. An item's texts share phrases."""
    rng = random.Random(seed)
    candidates, references = [], []
    for _ in range(count):
        style = rng.choice((_prose, _four_sentences, _labelled))
        gist = [rng.random() for _ in range(40)]
        texts = [style(_picker(gist, rng)) for _ in range(1 + rng.randint(1, most_references))]
        candidates.append(texts[0])
        references.append(texts[1:])
    return candidates, references


def odd_texts(count, seed):
    """Jumbles of what vision-language models write: markdown, lists, numbers, quotes and units."""
    rng = random.Random(seed)

    def piece():
        word = rng.choice(_ODDITIES if rng.random() < 0.6 else _THINGS)
        before, after = rng.choice([("", "")] * 12 + ["()", '""', "“”", ("**", "**"), "''"])
        return (
            before
            + word
            + after
            + rng.choice([""] * 8 + list(".,:;?"))
            + rng.choice([" "] * 8 + ["\n", "\n\n"])
        )

    return ["".join(piece() for _ in range(rng.randint(1, 12))).strip() for _ in range(count)]


def _picker(gist, rng):
    shared = iter(gist)

    def pick(choices):
        draw = next(shared)
        return choices[int(len(choices) * (draw if rng.random() < 0.5 else rng.random()))]

    return pick


def _thing(pick):
    return f"{pick(_QUALITIES)} {pick(_THINGS)} {pick(_PLACES)}"


def _prose(pick):
    return " ".join(
        f"{pick(_PEOPLE)} {pick(_ACTS)} the {_thing(pick)} {pick(_LINKS)} {pick(_AIMS)}." for _ in range(3)
    )


def _four_sentences(pick):
    return (
        f"The scene shows a {_thing(pick)}, and a {pick(_THINGS)}. "
        f"The current gaze is on the {_thing(pick)}. The gaze will likely shift to the {_thing(pick)}. "
        f"This is because the driver needs to {pick(_AIMS)}."
    )


def _labelled(pick):
    regions = "\n".join(f"Region {k}: The {_thing(pick)}" for k in (1, 2, 3))
    reasons = "\n".join(f"Reason {k}: To {pick(_AIMS)}." for k in (1, 2, 3))
    return f"1. Number of regions: 3\n2. {regions}\n3. {reasons}"
