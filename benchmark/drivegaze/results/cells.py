"""A record's cells, held as arrays. As Python's lists they would take six times the memory."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, GetCoreSchemaHandler, NonNegativeInt
from pydantic_core import CoreSchema, core_schema

Cell = tuple[str, int, list[float]]  # a video, the index of a combination of labels, and a sum per column


class Cells:
    """Reads, writes and iterates as a list of `Cell`."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        videos, labels, sums = zip(*cells, strict=True)
        if len(set(map(len, sums))) > 1:
            raise ValueError("the cells differ in length")
        self.videos, self.labels, self.sums = tuple(map(sys.intern, videos)), labels, np.array(sums)

    def __iter__(self) -> Iterator[Cell]:
        return zip(self.videos, self.labels, self.sums.tolist(), strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cells) and list(self) == list(other)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        stored = Annotated[list[tuple[str, NonNegativeInt, list[float]]], Field(min_length=1)]
        return core_schema.no_info_after_validator_function(
            cls,
            handler.generate_schema(stored),
            serialization=core_schema.plain_serializer_function_ser_schema(list),
        )
