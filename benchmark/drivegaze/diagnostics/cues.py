"""Cutting a map into its cues: the hills that a clear valley parts from their neighbours."""

import numpy as np

from drivegaze.common.compiled import subkernel, vector_subkernel

_DEEP_VALLEY = 0.8  # of the lower hill's height. Hills with a higher pass between them are one cue.
_RIPPLE = 0.005  # of the highest hill. Nor is a hill a cue if it rises less than this above its pass.


@subkernel
def overlap_with_cues_mended(image: np.ndarray, tops: np.ndarray, other: np.ndarray) -> float:
    """The mass that two densities would share, if each cue of `image` weighed what `other` gives it."""
    height, width = image.shape
    cue_of = tops.reshape(height + 2, width + 2)[1:-1, 1:-1]
    ours, theirs = np.zeros(tops.size), np.zeros(tops.size)
    for y in range(height):
        for x in range(width):
            if image[y, x] > 0:
                ours[cue_of[y, x]] += image[y, x]
                theirs[cue_of[y, x]] += other[y, x]
    shared = 0.0
    for y in range(height):
        for x in range(width):
            if image[y, x] > 0:
                shared += min(image[y, x] * theirs[cue_of[y, x]] / ours[cue_of[y, x]], other[y, x])
    return shared


@subkernel
def find_cues(image: np.ndarray) -> np.ndarray:
    """For each cell of the flat, framed grid, the cell at the top of its cue; 0 where the map is empty."""
    heights = _smoothed(image)
    stride = image.shape[1] + 2
    ripple = _RIPPLE * heights.max()
    above = np.zeros(heights.size, np.int32)
    for cell in range(stride + 1, heights.size - stride - 1):
        if heights[cell] > 0:
            highest = cell
            for neighbour in (cell - stride, cell - 1, cell + 1, cell + stride):
                if heights[neighbour] > heights[highest]:
                    highest = neighbour
            above[cell] = highest
    for cell in range(heights.size):
        above[cell] = _top(above, cell)
    for cell in range(heights.size):
        if above[cell]:
            for neighbour in (cell + 1, cell + stride):
                if above[neighbour] and above[neighbour] != above[cell]:
                    one, another = _top(above, cell), _top(above, neighbour)
                    lower, higher = (one, another) if heights[one] < heights[another] else (another, one)
                    saddle = min(heights[cell], heights[neighbour])
                    if saddle >= min(_DEEP_VALLEY * heights[lower], heights[lower] - ripple):
                        above[lower] = higher
    for cell in range(heights.size):
        above[cell] = _top(above, cell)
    return above


@subkernel
def _top(above: np.ndarray, cell: int) -> int:
    top = np.int64(cell)
    while above[top] != top:
        above[top] = above[above[top]]
        top = np.int64(above[top])
    return top  # type: ignore[return-value]


@vector_subkernel
def _smoothed(image: np.ndarray) -> np.ndarray:
    """Blurred a little, so that noise makes no hills; flat, and in a frame of zeros."""
    height, width = image.shape
    framed, line = np.zeros((height + 2, width + 2), np.float32), np.empty(width + 2, np.float32)
    for y in range(height):
        up, here, down = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = up[x] + here[x] + down[x]
        line[0], line[-1] = line[1], line[-2]
        for x in range(width):
            framed[y + 1, x + 1] = line[x] + line[x + 1] + line[x + 2]
    return framed.ravel()
