"""How often the gate and the intervals err, on scores that are correlated within videos.

Run this file to print the figures of docs/reference/statistics.md.
"""

import numpy as np
from results.made_up import MadeUp
from scipy.signal import lfilter

import drivegaze
from drivegaze.strata.axes import ACTION, CONTEXT

EPISODE = 10  # frames that share their labels
ACTION_SHARES = (0.60, 0.14, 0.12, 0.04, 0.04, 0.06)  # about those of DR(eye)VE
CONTEXT_SHARES = (0.84, 0.02, 0.01, 0.04, 0.03, 0.01, 0.02, 0.02, 0.01)
TRUE_MEAN = 1.5


class World:
    """Videos of uneven length, each with its own mix of strata."""

    def __init__(self, random, videos):
        self.random, self.videos = random, videos
        episodes = np.ceil(
            random.lognormal(np.log(1600 / videos) if videos < 100 else 2.5, 0.4, videos)
        ).astype(int)

        def labels(shares):
            mixes = random.dirichlet(20 * np.array(shares), videos)
            return np.concatenate(
                [random.choice(len(shares), count, p=mix) for count, mix in zip(episodes, mixes, strict=True)]
            ).repeat(EPISODE)

        self.video, self.action, self.context = (
            np.repeat(range(videos), episodes * EPISODE),
            labels(ACTION_SHARES),
            labels(CONTEXT_SHARES),
        )
        self.dataset = MadeUp(
            video=self.video,
            action=np.array(ACTION.strata)[self.action],
            context=np.array(["", *CONTEXT.strata])[self.context],
        )

    def noise(self, scale):
        """Mean 0: an effect per video, a skewed one per video and action, and a slow drift in time."""
        random = self.random
        skewed = random.exponential(1, (self.videos, 6)) - 1
        drift = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], random.normal(size=len(self.video)))
        return scale * (
            random.normal(size=self.videos)[self.video] + skewed[self.video, self.action] + 2 * drift
        )

    def pair(self, change=0.0):
        """Two versions of a model. They share the frames' difficulty, and each has errors of its own."""
        difficulty = TRUE_MEAN + self.noise(0.2)
        return (self.dataset.result(kld=difficulty + self.noise(0.05) + shift) for shift in (0.0, change))


def worlds(videos, trials, seed):
    random = np.random.default_rng([seed, videos])
    for trial in range(trials):
        if trial % 10 == 0:
            world = World(random, videos)
        yield world


def no_change(videos, trials, seed=0):
    """The share of false alarms, and of intervals that cover: overall, in strata, and for differences."""
    alarms, overall, strata, paired = [], [], [], []
    for world in worlds(videos, trials, seed):
        old, new = world.pair()
        comparison = drivegaze.compare(old, new, min_relative=0)
        alarms.append(not comparison.passed)
        paired += [
            each.low <= 0 <= each.high for each in comparison.gated_differences if each.low is not None
        ]
        for selection in [(), *old.selections("action"), *old.selections("context")]:
            if interval := old.sums.estimate("kld", selection).interval:
                (strata if selection else overall).append(interval[0] <= TRUE_MEAN <= interval[1])
    return {
        "false alarms": np.mean(alarms),
        "overall": np.mean(overall),
        "strata": np.mean(strata),
        "differences": np.mean(paired),
    }


def hidden_loss(trials, seed=0):
    """At 37 videos, how often a loss of 0.2 in `lat` is caught while all else gains 0.08."""
    caught, improved = [], []
    for world in worlds(37, trials, seed):
        old, new = world.pair(np.where(world.action == ACTION.strata.index("lat"), 0.2, -0.08))
        caught.append("lat" in {each.stratum for each in drivegaze.compare(old, new).regressions})
        improved.append(new.overall["kld"] < old.overall["kld"])
    return {"caught": np.mean(caught), "mean improved": np.mean(improved)}


if __name__ == "__main__":
    for videos in (8, 37, 294):
        print(videos, "videos:", {name: f"{share:.1%}" for name, share in no_change(videos, 2000).items()})
    print("hidden loss:", {name: f"{share:.1%}" for name, share in hidden_loss(2000).items()})
