"""The card and released weights of DReyeVENet."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

DREYEVENET = gaze_entry(
    "dreyevenet",
    f"{__name__}.model:DReyeVENetModel",
    Release(
        "dreyevenet_model.h5",
        "https://drive.google.com/open?id=1cS7VaguQCoqkZ5mHWO3zDj5mNlOY61bj",
        trained_on="dreyeve/train",
        other_name="dreyevenet_model_central_crop.h5",
    ),
    summary="Three C3D branches: colour, optical flow and segmentation",
    citation="Palazzi, Abati, Calderara, Solera and Cucchiara. Predicting the Driver's Focus of Attention: "
    "the DR(eye)VE Project. IEEE TPAMI 2018",
    inputs=["video", "flow", "segmentation"],
    frames=16,
)
