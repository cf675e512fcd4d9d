"""Where the authors keep their weights. None states a licence for them, so we link and never redistribute."""

from dataclasses import dataclass
from pathlib import Path

from drivegaze.common.errors import InputError, choose
from drivegaze.common.files import cache_folder, locked
from drivegaze.common.progress import log


@dataclass(frozen=True)
class Source:
    """A released file. `direct` says that `url` is the file itself, not a page about it.

    `trained_on` is left empty unless the authors say what that very file was trained on, and `filename`
    where they released several.
    """

    filename: str
    url: str
    trained_on: str = ""
    direct: bool = False
    directions: str = "Download it"
    flag: str = "--weights"
    other_name: str = ""  # under which the authors' code loads it

    @property
    def path(self) -> Path:
        """Where the file is looked for."""
        path = cache_folder() / "weights" / self.filename
        other = path.with_name(self.other_name or self.filename)
        return other if other.exists() and not path.exists() else path


_DEEPGAZE = "https://github.com/matthias-k/DeepGaze/releases/download"
_DRIVE = "https://drive.google.com"
_SCOUT = f"{_DRIVE}/drive/folders/1UppdZDj1q5bXidxqdlkDXPABHYzhlZ2s"

CENTER_BIAS = Source(
    "centerbias_mit1003.npy",
    f"{_DEEPGAZE}/v1.0.0/centerbias_mit1003.npy",
    direct=True,
    flag="--option template=FILE",
)

SOURCES: dict[str, Source | None] = {
    "deepgaze1": Source("deepgaze1.pth", f"{_DEEPGAZE}/v1.01/deepgaze1.pth", "mit1003", direct=True),
    "deepgaze2e": Source("deepgaze2e.pth", f"{_DEEPGAZE}/v1.0.0/deepgaze2e.pth", "mit1003", direct=True),
    "mlnet": Source(
        "mlnet_salicon_weights.pkl",
        f"{_DRIVE}/file/d/0B3ZguV08iwjsOGFEWlRfZkVqaWs/view?resourcekey=0-qNclY0CYQk2R8xaS2HuAaA",
        "salicon",
    ),
    "mlnet-port": Source("mlnet_port.pt", f"{_DRIVE}/uc?id=1vhA5Uc547nZL0rI9IsHWEbhx2j-oSnrn"),
    "cdnn": Source(
        "model_best_traffic_net.tar",
        "https://github.com/taodeng/CDNN-traffic-saliency",
        directions="Take the file of that name, without unpacking it, out of ckpts/cdnn",
    ),
    "vinet": Source(
        "ViNet_DHF1K.pt",
        "https://iiitaphyd-my.sharepoint.com/:u:/g/personal/samyak_j_research_iiit_ac_in/"
        "EXYq5WiSbh9Kq9R_n-Gr3yABRyKPSkxM7ROLg-zPDXV_qA?e=5AL7UU",
        "dhf1k",
        directions="Take the file of that name out of the download",
    ),
    "scout": Source("", _SCOUT, directions="Choose a SCOUT checkpoint"),
    "scout-notask": None,
    "scout-plus": Source("", _SCOUT, directions="Choose a SCOUT+ checkpoint"),
    "bddanet": Source(
        "model_for_inference",
        f"{_DRIVE}/file/d/1q_CgyX73wrYTAsZjDF9aMXNPURcUmWVy/view",
        "bdda/train",
        directions="Take the folder pretrained_models/model_for_inference out of the zip file",
    ),
    "dreyevenet": Source(
        "dreyevenet_model.h5",
        f"{_DRIVE}/open?id=1cS7VaguQCoqkZ5mHWO3zDj5mNlOY61bj",
        "dreyeve/train",
        other_name="dreyevenet_model_central_crop.h5",
    ),
}


def released_weights(name: str) -> Path:
    """The authors' weights for the network `name`, downloaded if they can be."""
    name = choose(name, SOURCES, "network")
    source = SOURCES[name]
    if source is None:
        raise InputError(
            f"{name}: its authors released no weights. Train it, and pass the result as --weights."
        )
    return fetch(source)


def fetch(source: Source) -> Path:
    """The local copy of `source`. If there is none and it cannot be downloaded, say how to get it."""
    if not source.filename:
        raise InputError(
            f"{source.directions} at {source.url} and pass it as {source.flag}. "
            "Keep its name, which says what it was trained on."
        )
    path = source.path
    if path.exists():
        return path
    remedy = f"{source.directions} at {source.url} and save it as {path}, or pass its path as {source.flag}."
    if not source.direct:
        raise InputError(f"{source.filename}: not found, and it has no direct link. {remedy}")

    import pooch  # slow to import

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.with_name(f"{path.name}.lock")):
            log.info("Downloading %s", source.url)
            pooch.retrieve(source.url, None, path.name, path.parent)  # no author publishes a checksum
    except (OSError, ValueError) as error:
        raise InputError(f"{source.filename}: the download failed ({error}). {remedy}") from error
    return path
