"""Maps of a few blobs, and predictions with one fault each, planted in several ways."""

import numpy as np
from scipy.ndimage import gaussian_filter

SHAPES = ((36, 64), (54, 96), (64, 64), (108, 192), (82, 157), (224, 224), (160, 90), (180, 320))


class Scene:
    """Blobs are rows of y, x, the two sigmas and mass. They may be cut by the edge, and touch each other."""

    def __init__(self, random, fewest=1):
        self.random, self.shape = random, SHAPES[random.integers(len(SHAPES))]
        self.size = max(random.uniform(0.015, 0.05) * np.sqrt(np.prod(self.shape)), 1.2)
        self.blobs = np.empty((0, 5))
        for _ in range(random.integers(fewest, 5)):
            self.blobs = np.vstack([self.blobs, self.another(random.uniform(0.6, 1))])
        self.truth = self.drawn(self.blobs)

    def another(self, mass):
        while True:
            place = self.random.uniform(0.05, 0.95, 2) * self.shape
            sigmas = self.size * self.random.uniform(0.75, 1.35) * self.random.uniform(0.85, 1.2, 2)
            gaps = np.hypot(*(self.blobs[:, :2] - place).T)
            if (gaps > 1.8 * (self.blobs[:, 2:4].max(axis=1) + sigmas.max())).all():
                return [*place, *sigmas, mass]

    def drawn(self, blobs):
        image = np.zeros(self.shape)
        for y, x, down, across, mass in blobs:
            rows, columns = (np.arange(side) for side in self.shape)
            blob = np.outer(
                np.exp(-(((rows - y) / down) ** 2) / 2), np.exp(-(((columns - x) / across) ** 2) / 2)
            )
            image += mass * blob / blob.sum()
        return image

    def scaled(self, low, high):
        factor = self.random.uniform(low, high)
        return self.drawn(self.blobs * [1, 1, factor, factor, 1])

    def blurred(self, low, high):
        return gaussian_filter(self.truth, self.size * self.random.uniform(low, high))

    def without_one(self, left):
        blobs = self.blobs.copy()
        blobs[self.random.integers(len(blobs)), 4] *= left
        return self.drawn(blobs)

    def with_more(self, count):
        mass = self.truth.sum() * self.random.uniform(0.3, 2) / count
        return self.truth + self.drawn([self.another(mass) for _ in range(count)])

    def shifted(self):
        return self.drawn(self.blobs + np.r_[self.random.uniform(-0.2, 0.2, 2) * self.size, 0, 0, 0])


PLANTS = {
    "dropped": ("missed cue", lambda scene: scene.without_one(0)),
    "faded": ("missed cue", lambda scene: scene.without_one(0.05)),
    "one more": ("distracted", lambda scene: scene.with_more(1)),
    "three more": ("distracted", lambda scene: scene.with_more(3)),
    "widened": ("too diffuse", lambda scene: scene.scaled(1.5, 4)),
    "blurred": ("too diffuse", lambda scene: scene.blurred(1.3, 5)),
    "flattened": ("too diffuse", lambda scene: scene.truth ** scene.random.uniform(0.15, 0.5)),
    "fogged": ("too diffuse", lambda scene: scene.truth + scene.truth.mean() * scene.random.uniform(0.5, 4)),
    "narrowed": ("too sharp", lambda scene: scene.scaled(0.25, 0.65)),
    "raised": ("too sharp", lambda scene: scene.truth ** scene.random.uniform(2.5, 6)),
    "cut off": ("too sharp", lambda scene: np.maximum(scene.truth - 0.4 * scene.truth.max(), 0)),
    "same": (None, lambda scene: 7 * scene.truth),
    "shifted": (None, Scene.shifted),
    "rescaled": (None, lambda scene: scene.scaled(0.92, 1.1)),
}


def planted(name, random):
    """A prediction and its truth. A third are noisy, and a third are saved in 8 bits."""
    failure, plant = PLANTS[name]
    scene = Scene(random, fewest=2 if failure == "missed cue" else 1)
    prediction, truth = plant(scene), scene.truth
    match random.integers(3):
        case 1:
            prediction = prediction * random.uniform(0.85, 1.15, scene.shape)
            prediction += 0.04 * prediction.mean() * random.random(scene.shape)
        case 2:
            prediction, truth = (np.uint8(255.5 * image / image.max()) for image in (prediction, truth))
    return prediction, truth
