"""A protocol names every choice that moves a number. One name picks both the map and the text half."""

from dataclasses import dataclass

from drivegaze.errors import choose


@dataclass(frozen=True)
class Protocol:
    name: str
    maps: str
    texts: str
    summary: str
    revision: int = 1  # raised whenever a change to the code moves a score


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("default", "default", "content", "Float64 at the truth's size; texts without their labels"),
        Protocol("content", "default", "content", "The same as default"),
        Protocol("coco", "default", "coco", "Default maps; texts as pycocoevalcap scores them"),
    )
}


def find_protocol(name: str) -> Protocol:
    return PROTOCOLS[choose(name, PROTOCOLS, "protocol")]
