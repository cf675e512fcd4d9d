"""A protocol names every choice that moves a number. One name picks both the map and the text half."""

from dataclasses import dataclass

from drivegaze.common.errors import choose


@dataclass(frozen=True)
class Protocol:
    name: str
    maps: str
    texts: str
    summary: str
    revision: int = 1  # raised whenever a change to the code moves a map's score

    @property
    def text_revision(self) -> int:
        """Raised, apart from `revision`, whenever a change to the code moves a text's score."""
        return _TEXT_REVISIONS.get(self.texts, 1)


_TEXT_REVISIONS = {"content": 2}
_BY_VIDEO = "Its authors average by video: table --average videos"

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("default", "default", "content", "Float64 at the truth's size; texts without their labels"),
        Protocol("content", "default", "content", "The same as default"),
        Protocol("coco", "default", "coco", "Default maps; texts as pycocoevalcap scores them"),
        Protocol("scout", "scout", "content", f"SCOUT's NumPy metrics, partly inferred. {_BY_VIDEO}"),
        Protocol("scout_torch", "scout_torch", "content", f"SCOUT's evaluation command. {_BY_VIDEO}"),
        Protocol("llada", "llada", "llada", "LLada's evaluation: maps at 256x256, and raw texts"),
        Protocol("fsdam", "fsdam", "fsdam", "FSDAM's: as llada, with maps at 64x64 (inferred)"),
        Protocol(
            "dreyeve",
            "dreyeve",
            "content",
            "DR(eye)VE's script. Its authors score every fifth frame: --every 5",
        ),
        Protocol(
            "bdda", "bdda", "content", "BDD-A's KLD and CC at 64x36, restated from code that was not run"
        ),
        Protocol(
            "mit", "mit", "content", "The MIT benchmark's MATLAB code, as in papers on TrafficGaze and DADA"
        ),
    )
}


def find_protocol(name: str) -> Protocol:
    return PROTOCOLS[choose(name, PROTOCOLS, "protocol")]
