"""Maps that take one encoder's outputs to another's, added to its tensors. It needs no torch."""

import numpy as np

RIDGE = 1e-4
"""As a share of the total variance of what is mapped."""
BENDS = 768

Tensors = dict[str, np.ndarray]


def aligned_on_anchors(encoder: Tensors, wanted: np.ndarray) -> Tensors:
    """With a linear map that takes its anchor outputs to `wanted`, after any that it has."""
    weight, bias = ridge_map(encoder["anchor_outputs"], wanted)
    changed = {name: encoder[name] @ weight.T + bias for name in ("anchor_outputs", "mean_output")}
    if "alignment.weight" in encoder:
        bias = weight @ encoder["alignment.bias"] + bias
        weight = weight @ encoder["alignment.weight"]
    return _with(encoder, changed | {"alignment.weight": weight, "alignment.bias": bias})


def aligned_on_steps(encoder: Tensors, source: np.ndarray, target: np.ndarray) -> Tensors:
    """With a map from `source` to `target` (N, anchors) that bends at random planes.

    Two cameras' views of a thing relate in one way on the table, and in another in the hand. No
    linear map serves both to a centimetre, and the anchors are too few to fit any other.
    """
    random, mean = np.random.default_rng(0), source.mean(axis=0)
    normals = random.standard_normal((BENDS, len(mean))) / np.sqrt(source.var(axis=0).sum() + 1e-12)
    offsets = random.normal(0, 0.5, BENDS) - normals @ mean

    def bent(outputs: np.ndarray) -> np.ndarray:
        return np.hstack([outputs, (outputs @ normals.T + offsets).clip(min=0)])

    weight, bias = ridge_map(bent(source), target)
    anchors = bent(encoder["anchor_outputs"]) @ weight.T + bias
    changed = {"bends.weight": normals, "bends.bias": offsets}
    changed |= {"alignment.weight": weight, "alignment.bias": bias}
    return _with(encoder, changed | {"anchor_outputs": anchors, "mean_output": target.mean(axis=0)})


def ridge_map(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias for which `source @ weight.T + bias` is near `target`, row by row."""
    source, target = source.astype(np.float64), target.astype(np.float64)
    source_mean, target_mean = source.mean(axis=0), target.mean(axis=0)
    centred = source - source_mean
    gram = centred.T @ centred
    gram += (RIDGE * np.trace(gram) + 1e-12) * np.eye(len(gram))
    weight = np.linalg.solve(gram, centred.T @ (target - target_mean)).T
    return weight, target_mean - weight @ source_mean


def _with(encoder: Tensors, changed: Tensors) -> Tensors:
    return encoder | {name: np.ascontiguousarray(one, np.float32) for name, one in changed.items()}
