"""Generated embeddings shaped like Market-1501's test set."""

import numpy as np

QUERIES, GALLERY = 3368, 15913
CAMERAS, DIMENSIONS = 6, 512
IMAGES_PER_PERSON = 17.5
DISTRACTOR_SHARE = 2798 / GALLERY
FACTORS = 48  # people differ along far fewer directions than there are dimensions
TRAINED, WEAK = 0.7, 3.0  # noise, relative to the differences between people


def make_embeddings(queries=QUERIES, gallery=GALLERY, noise=TRAINED, extra_distractors=0):
    """Unit vectors clustered by person and, within a person, by camera, in the order of Market's files.

    Returns:
        (query, gallery) and (query_ids, gallery_ids, query_cameras, gallery_cameras).
    """
    rng = np.random.default_rng(0)
    distractors = round(gallery * DISTRACTOR_SHARE)
    people = round((gallery - distractors) / IMAGES_PER_PERSON)
    frequency = rng.gamma(3, size=people)
    labelled = 1 + rng.choice(people, gallery - distractors, p=frequency / frequency.sum())
    gallery_ids = np.r_[np.zeros(distractors, int), np.sort(labelled), np.zeros(extra_distractors, int)]
    # At most one query for each person and camera.
    query_ids, query_cameras = np.divmod(np.sort(rng.permutation(people * CAMERAS)[:queries]), CAMERAS)
    ids = np.r_[1 + query_ids, gallery_ids]
    cameras = np.r_[query_cameras, rng.integers(CAMERAS, size=len(gallery_ids))]

    def normal(*shape):
        return rng.standard_normal(shape, dtype=np.float32)

    views = normal(people + 1, 1, FACTORS) + 0.7 * noise * normal(people + 1, CAMERAS, FACTORS)
    directions = normal(FACTORS, DIMENSIONS) / FACTORS**0.5
    vectors = np.empty((len(ids), DIMENSIONS), dtype=np.float32)
    for start in range(0, len(ids), 1024):  # in pieces, or this would set the peak of memory
        rows = slice(start, start + 1024)
        count = len(ids[rows])
        looks = np.where(ids[rows, None] > 0, views[ids[rows], cameras[rows]], normal(count, FACTORS))
        raw = (looks + noise * normal(count, FACTORS)) @ directions + noise * normal(count, DIMENSIONS)
        vectors[rows] = raw / np.linalg.norm(raw, axis=1, keepdims=True)
    return np.split(vectors, [queries]), (*np.split(ids, [queries]), *np.split(cameras, [queries]))
