"""Plain versions of what the field's scripts do: a loop over queries, and dense re-ranking."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Features

Array = NDArray[Any]


def loop_over_queries(distances: Array, people: Array, cameras: Array) -> dict[str, float]:
    """SYSU-MM01's metrics at the cost of AGW's script. The labels list the queries and then the gallery."""
    count = len(distances)
    gallery_people, gallery_cameras = people[count:], cameras[count:]
    scores = []
    for person, camera, order in zip(people[:count], cameras[:count], distances.argsort(axis=1), strict=True):
        ranking = gallery_people[order][~((camera == 3) & (gallery_cameras[order] == 2))]
        hits = (ranking == person).astype(np.int32)
        if hits.any():
            listed = [ranking[place] for place in sorted(np.unique(ranking, return_index=True)[1])]
            cmc = (np.array(listed) == person).cumsum()
            precisions = np.array([found / (place + 1.0) for place, found in enumerate(hits.cumsum())])
            scores.append((cmc[0], (precisions * hits).sum() / hits.sum(), precisions[hits.nonzero()[0][-1]]))
    return dict(zip(("Rank-1", "mAP", "mINP"), (100 * np.mean(scores, axis=0)).tolist(), strict=True))


def dense_reranking(features: Features, queries: int) -> Array:
    """Zhong et al.'s procedure on square matrices, with a loop over images for each step.

    Like the original, it starts from three matrices of Euclidean distances, which it joins and squares.
    """
    asking, shown = features[:queries], features[queries:]
    within, across, among = (
        np.sqrt(np.maximum(2 - 2 * (left @ right.T), 0))
        for left, right in ((asking, asking), (asking, shown), (shown, shown))
    )
    distances = np.block([[within, across], [across.T, among]]) ** 2
    distances = (distances / distances.max(axis=0)).T  # column-major from here on, as in the original
    order = distances.argsort(axis=1).astype(np.int32)

    def reciprocal(image: int, k: int) -> Array:
        near: Array = order[image, : k + 1]
        return near[np.nonzero(order[near, : k + 1] == image)[0]]

    codes = np.zeros_like(distances)
    for image in range(len(features)):
        members = own = reciprocal(image, 20)
        for member in own:
            half = reciprocal(member, 10)
            if len(np.intersect1d(half, own)) > 2 / 3 * len(half):
                members = np.append(members, half)
        members = np.unique(members)
        weights = np.exp(-distances[image, members])
        codes[image, members] = weights / weights.sum()
    expanded = np.zeros_like(codes)
    for image in range(len(features)):
        expanded[image] = codes[order[image, :6]].mean(axis=0)
    holders = [np.nonzero(column != 0)[0] for column in expanded.T]
    jaccard = np.zeros_like(distances[:queries])
    for query in range(queries):
        shared = np.zeros(len(features), np.float32)
        for image in np.nonzero(expanded[query] != 0)[0].tolist():
            shared[holders[image]] += np.minimum(expanded[query, image], expanded[holders[image], image])
        jaccard[query] = 1 - shared / (2 - shared)
    final: Array = 0.7 * jaccard + 0.3 * distances[:queries]
    return final[:, queries:]
