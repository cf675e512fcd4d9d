"""Predictors that never look at the road. A model has to beat these to have learnt anything."""

from drivegaze import ModelCard, ModelEntry


def _prior(factory: str, **card: object) -> ModelEntry:
    return ModelEntry(
        ModelCard.model_validate({"regime": "prior", "outputs": ["map"]} | card), f"{__name__}.{factory}"
    )


_TRAINING = "a training split"

UNIFORM = _prior("maps:Uniform", name="uniform", summary="The same value everywhere")
CENTER = _prior(
    "maps:Center", name="center", summary="A Gaussian in the middle, with a sigma of 1/8 of each side"
)
MEAN_MAP = _prior("maps:MeanMap", name="mean-map", summary="The mean training map", needs=_TRAINING)
TASK_PRIOR = _prior(
    "maps:TaskPrior",
    name="task-prior",
    summary="A mean training map per manoeuvre",
    inputs=["task"],
    needs=_TRAINING,
)
CONSTANT_TEXT = _prior(
    "texts:ConstantText",
    name="constant-text",
    summary="The most typical training answer",
    outputs=["text"],
    needs=_TRAINING,
)
SHUFFLED_TEXT = _prior(
    "texts:ShuffledText",
    name="shuffled-text",
    summary="A random training answer",
    outputs=["text"],
    needs=_TRAINING,
)
