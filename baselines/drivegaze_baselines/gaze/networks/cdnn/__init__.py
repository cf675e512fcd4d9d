"""The card and released weights of CDNN."""

from drivegaze_baselines.gaze.entries import Release, gaze_entry

CDNN = gaze_entry(
    "cdnn",
    f"{__name__}.model:CDNNModel",
    Release(
        "model_best_traffic_net.tar",
        "https://github.com/taodeng/CDNN-traffic-saliency",
        directions="Take the file of that name, without unpacking it, out of ckpts/cdnn",
    ),
    summary="A small U-Net",
    citation="Deng, Yan, Qin, Ngo and Manjunath. How Do Drivers Allocate Their Potential Attention? Driving "
    "Fixation Prediction via Convolutional Neural Networks. IEEE T-ITS 2020",
)
