"""A list of candidates as a job's search.grid."""

import itertools
import json
import math

from ._jobs import Params, plain, with_spelt_classes
from ._labels import Classes


def grid_of(candidates: list[Params], classes: Classes | None) -> list[Params]:
    """The same candidates in the same order. Whole grids stay whole, which keeps the job short."""
    spelt = [
        {
            name: json.dumps(plain(value, name))
            for name, value in sorted(with_spelt_classes(each, classes).items())
        }
        for each in candidates
    ]
    grids = []
    for names, group in itertools.groupby(spelt, list):
        points = [tuple(point.values()) for point in group]
        axes = [list(dict.fromkeys(values)) for values in zip(*points, strict=True)]
        is_whole = math.prod(map(len, axes)) == len(points) and list(itertools.product(*axes)) == points
        for own_axes in [axes] if is_whole else [[[value] for value in point] for point in points]:
            grids.append(
                {name: list(map(json.loads, axis)) for name, axis in zip(names, own_axes, strict=True)}
            )
    return grids
