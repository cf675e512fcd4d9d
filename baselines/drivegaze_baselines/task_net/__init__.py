"""`task-net`: where drivers look, from the driving task alone. Importing this package imports no torch."""

from drivegaze import ModelCard, ModelEntry

TASK_NET = ModelEntry(
    ModelCard(
        name="task-net",
        summary="A small network that sees the driver's task and the car's motion, and no picture",
        inputs=("task",),  # and telemetry, where the dataset has it
        outputs=("map",),
        regime="prior",
        needs="the models extra; a training split",
    ),
    f"{__name__}.model:TaskNet",
    extra="models",
)
