"""The card and released weights of BDD-ANet."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

BDDANET = gaze_entry(
    "bddanet",
    f"{__name__}.model:BDDANetModel",
    Release(
        "model_for_inference",
        "https://drive.google.com/file/d/1q_CgyX73wrYTAsZjDF9aMXNPURcUmWVy/view",
        trained_on="bdda/train",
        directions="Take the folder pretrained_models/model_for_inference out of the zip file",
    ),
    summary="AlexNet and a convolutional LSTM, at 3 frames a second",
    citation="Xia et al. Predicting Driver Attention in Critical Situations. ACCV 2018",
    frames=6,
    spacing=1 / 3,
)
