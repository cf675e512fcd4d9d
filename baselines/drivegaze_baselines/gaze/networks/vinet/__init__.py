"""The card and released weights of ViNet."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

VINET = gaze_entry(
    "vinet",
    f"{__name__}.model:ViNetModel",
    Release(
        "ViNet_DHF1K.pt",
        "https://iiitaphyd-my.sharepoint.com/:u:/g/personal/samyak_j_research_iiit_ac_in/"
        "EXYq5WiSbh9Kq9R_n-Gr3yABRyKPSkxM7ROLg-zPDXV_qA?e=5AL7UU",
        trained_on="dhf1k",
        regime="zero-shot",
        directions="Take the file of that name out of the download",
    ),
    summary="An S3D encoder and a 3-D decoder, on 16 or 32 frames",
    citation="Jain et al. ViNet: Pushing the Limits of Visual Modality for Audio-Visual Saliency Prediction. "
    "IROS 2021",
    frames=32,
)
