"""Roto-translation scattering on textures and digits that are turned at random."""

import re
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kerode._base.checks import Array
from kerode.features import Scattering2D
from kerode.studies.base import Claim, Findings, Jobs, Study, listing, panels

_PAPER = "Sifre and Mallat"
_SIDE, _N_ANGLES, _N_STROKES = 48, 4, 14
# The angle between two families of strokes, and whether their strokes cross in pairs.
_TEXTURES = [(0, False), (45, False), (45, True), (90, False), (90, True)]


def _texture(kind: int, rng: np.random.Generator) -> Array:
    between, crossed = _TEXTURES[kind]
    turn = rng.uniform(0, 2 * np.pi)
    places = rng.uniform(0, _SIDE, (2, _N_STROKES, 2)) @ [1, 1j]
    pixels = np.add.outer(1j * np.arange(_SIDE), np.arange(_SIDE))
    image = 0.05 * rng.normal(size=pixels.shape)
    for family, angle in enumerate([turn, turn + np.radians(between)]):
        offsets = pixels[..., None] - places[0 if crossed else family]
        local = offsets * np.exp(-1j * angle)
        image += np.exp(-((local.real / 5) ** 2) - local.imag**2).sum(axis=-1)
    return image


def _turned(image: Array, degrees: float) -> Array:
    return ndimage.rotate(image, degrees, reshape=False)


def _images(task: str, n: int, rng: np.random.Generator) -> tuple[Array, Any]:
    if task == "textures":
        labels = np.arange(n) % len(_TEXTURES)
        return np.array([_texture(kind, rng) for kind in labels.tolist()]), labels
    digits, labels = load_digits(return_X_y=True)
    chosen = rng.choice(len(labels), n, replace=False)
    large = np.pad(
        ndimage.zoom(digits[chosen].reshape(n, 8, 8), (1, 3, 3)),
        [(0, 0), (4, 4), (4, 4)],
    )
    return np.array([_turned(x, rng.uniform(0, 360)) for x in large]), labels[chosen]


def _features(images: Array) -> dict[str, Array]:
    plain = Scattering2D(n_angles=_N_ANGLES)
    columns = plain.fit_transform(images)
    # Averaging keeps the angle between a path's two wavelets, as a turn does.
    orbits = defaultdict(list)
    for name, column in zip(plain.get_feature_names_out(), columns.T, strict=True):
        angles = np.array(re.findall(r"a(\d+)", name), dtype=int)
        orbits[re.sub(r"a\d+", "", name), *np.diff(angles) % _N_ANGLES].append(column)
    joint = Scattering2D(n_angles=_N_ANGLES, rotation_invariant=True)
    return {
        "plain": columns,
        "averaged": np.array([np.mean(o, axis=0) for o in orbits.values()]).T,
        "roto-translation": joint.fit_transform(images),
    }


def _errors(task: str, n: int, seed: int) -> dict[str, float]:
    images, labels = _images(task, 2 * n, np.random.default_rng(seed))
    errors = {}
    for name, features in _features(images).items():
        logs = np.log(features[:, 1:])
        model = make_pipeline(
            StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 7))
        )
        errors[name] = 1 - model.fit(logs[:n], labels[:n]).score(logs[n:], labels[n:])
    return errors


def _changes(n_turns: int) -> pd.DataFrame:
    """How far a texture's features move as it turns; a round window keeps it whole."""
    rng = np.random.default_rng(0)
    radius = np.hypot(*(np.indices((_SIDE, _SIDE)) - (_SIDE - 1) / 2)) / (_SIDE / 2)
    # The blur spares the comparison most of the error of interpolation.
    image = ndimage.gaussian_filter(_texture(2, rng), 0.7) * np.clip(
        4 - 4 * radius, 0, 1
    )
    degrees = np.linspace(0, 90, n_turns)
    features = _features(np.array([_turned(image, angle) for angle in degrees]))
    changes = {
        name: np.linalg.norm((f - f[0])[:, 1:], axis=1) / np.linalg.norm(f[0, 1:])
        for name, f in features.items()
    }
    return pd.DataFrame(changes, pd.Index(degrees, name="degrees"))


def _jobs(quick: bool) -> Jobs:
    n, n_seeds = (15, 1) if quick else (150, 3)
    jobs: Jobs = {
        (task, seed): partial(_errors, task, n, seed)
        for task in ("textures", "digits")
        for seed in range(n_seeds)
    }
    return jobs | {"changes": partial(_changes, 4 if quick else 19)}


def _conclude(outcomes: dict[Any, Any]) -> Findings:
    changes = outcomes.pop("changes")
    runs = pd.DataFrame(outcomes).T.rename_axis(["task", "seed"])
    errors = runs.groupby("task", sort=False).mean()

    figure, [[left, middle, right]] = panels(1, 3, width=3.6)
    rng = np.random.default_rng(0)
    tiles = [np.pad(_texture(k, rng), 1, constant_values=2) for k in (0, 2, 3, 4)]
    left.imshow(np.block([tiles[:2], tiles[2:]]), cmap="gray", vmin=0, vmax=2)
    left.set(title="four of the five textures", xticks=[], yticks=[])
    changes.plot(ax=middle, ylabel="relative change of the features", legend=False)
    errors.plot.bar(
        ax=right, rot=0, xlabel="", ylabel="share misclassified", ylim=(0, 1)
    )

    ours = "roto-translation"
    claims = [
        Claim(
            _PAPER,
            "A quarter turn leaves the features unchanged.",
            f"relative change: {listing(changes.iloc[-1], '.0e')}",
            changes[ours].iloc[-1] < 1e-12,
        ),
        Claim(
            _PAPER,
            "Other turns change them little: a tenth as much as plain ones.",
            f"largest change: {listing(changes.max(), '.3f')}",
            changes[ours].max() < 0.1 * changes.plain.max(),
        ),
        *(
            Claim(
                _PAPER if task == "textures" else "Ours",
                f"On turned {task}, they beat plain scattering and its average over "
                "angles.",
                f"misclassified: {listing(row, '.1%')}",
                row[ours] < row.drop(ours).min(),
            )
            for task, row in errors.iterrows()
        ),
    ]
    tables = {"rotations": runs.reset_index(), "rotations-turn": changes.reset_index()}
    return Findings(claims, tables, {"rotations": figure})


STUDY = Study(
    "Scattering of rotated images",
    "This study is not in the thesis; the method is that of Sifre and Mallat (2013). "
    "A ridge classifier reads the logarithms of the features, with 150 images to train "
    "and 150 to test, for 3 seeds. The five textures are made to differ in how strokes "
    "meet. The digits are the UCI optical digits that come with scikit-learn, enlarged "
    "to 32 × 32.",
    _jobs,
    _conclude,
)
