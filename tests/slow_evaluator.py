"""The metrics and re-ranking as their definitions read, and seeded cases to compare the evaluator on."""

from pathlib import Path

import numpy as np

from reid_bench.contracts import Draw, Modality, Protocol, Sample, Split


def make_split(people, cameras, draws, **rules):
    """Queries are infrared. `draws` holds (queries, gallery) pairs."""
    infrared = {int(query) for queries, _ in draws for query in queries}
    test = tuple(
        Sample(f"{camera}/{person}/{row}.jpg", str(person), str(camera), Modality(row in infrared))
        for row, (person, camera) in enumerate(zip(people, cameras, strict=True))
    )
    draws = tuple(Draw(np.array(queries, np.intp), np.array(gallery, np.intp)) for queries, gallery in draws)
    return Split(Path(), (), test, (Protocol("p", draws, **rules),))


def squared_distances(features):
    unit = features / np.linalg.norm(features.astype(float), axis=1, keepdims=True)
    return np.array([((unit - row) ** 2).sum(axis=1) for row in unit]).round(11)


def slow_order(split, query, gallery, distances):
    protocol, asking = split.protocols[0], split.test[query]
    order = [gallery[column] for column in sorted(range(len(gallery)), key=lambda column: distances[column])]
    return [
        image
        for image in order
        if (asking.camera, split.test[image].camera) not in protocol.excluded_cameras
        and not (
            protocol.exclude_same_person_and_camera
            and (asking.identity, asking.camera) == (split.test[image].identity, split.test[image].camera)
        )
    ]


def slow_scores(split, features, rerank=False):
    """(draw, query, rank, AP, INP) of each query with a match."""
    protocol, everything, scores = split.protocols[0], squared_distances(features), []
    for number, draw in enumerate(protocol.draws):
        matrix = slow_rerank(everything, draw) if rerank else everything[np.ix_(draw.queries, draw.gallery)]
        for query, distances in zip(draw.queries, matrix, strict=True):
            person = split.test[query].identity
            people = [split.test[i].identity for i in slow_order(split, query, draw.gallery, distances)]
            places = [place for place, other in enumerate(people, 1) if other == person]
            if places:
                listed = list(dict.fromkeys(people)) if protocol.cmc == "identities" else people
                ap = np.mean([i / place for i, place in enumerate(places, 1)])
                scores.append((number, query, listed.index(person) + 1, ap, len(places) / places[-1]))
    return np.array(scores)


def slow_rerank(everything, draw):
    images = np.concatenate([draw.queries, draw.gallery])
    distances = everything[np.ix_(images, images)]
    distances = distances / np.maximum(distances.max(axis=1, keepdims=True), 1e-30)
    order = distances.argsort(axis=1, kind="stable").tolist()

    def reciprocal(image, k):
        return {other for other in order[image][: k + 1] if image in order[other][: k + 1]}

    codes = np.zeros_like(distances)
    for image in range(len(images)):
        own = reciprocal(image, 20)
        halves = [reciprocal(member, 10) for member in own]
        members = list(own.union(*(half for half in halves if len(half & own) > 2 / 3 * len(half))))
        weights = np.exp(-distances[image, members])
        codes[image, members] = weights / weights.sum()
    codes = np.array([codes[row[:6]].mean(axis=0) for row in order])
    count = len(draw.queries)
    shared = np.array([np.minimum(code, codes[count:]).sum(axis=1) for code in codes[:count]])
    return 0.7 * (1 - shared / (2 - shared)) + 0.3 * distances[:count, count:]


def random_case(seed, *, images=60, width=8, kind="spread"):
    """Three draws with shuffled galleries of any size, under random rules."""
    rng = np.random.default_rng(seed)
    people = rng.integers(0, rng.integers(2, images // 3), images)
    features = rng.normal(size=(images, width))[people] + rng.normal(size=(images, width))
    if kind == "copies":
        features = features[rng.integers(0, images // 4, images)]
    if kind == "signs":
        features = np.sign(features)
    queries, rest = np.split(rng.permutation(images), [images // 3])
    draws = [(queries, rng.permutation(rest)[: rng.integers(1, len(rest))]) for _ in range(2)]
    split = make_split(
        people,
        rng.integers(0, 3, images),
        [*draws, (rest, queries)],
        cmc=["images", "identities"][seed % 2],
        excluded_cameras=frozenset([("0", "1"), ("2", "absent")] if seed % 3 else []),
        exclude_same_person_and_camera=seed % 5 < 2,
    )
    return split, features.astype(np.float32)


def as_rows(scores):
    return np.column_stack([scores.draw, scores.query, scores.rank, scores.ap, scores.inp])
