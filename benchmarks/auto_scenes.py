"""Scenes from the independent generator with other plumes, and with a sensor's faults."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.harness import SCENES, scene, shared_tool

Profiles = Iterator[np.ndarray]


def _box(shape: tuple[int, int], top: int, left: int, rows: int, cols: int) -> np.ndarray:
    profile = np.zeros(shape)
    profile[top : top + rows, left : left + cols] = 1
    return profile


def _dozen(rng: np.random.Generator, shape: tuple[int, int], recipe: Any) -> Profiles:
    for index in range(len(recipe.plumes)):
        left = int(shape[1] * (index + rng.uniform(0.2, 0.8)) / len(recipe.plumes))
        yield _box(shape, int(rng.integers(5, shape[0] - 25)), left, 3, 4)


def _fifth(rng: np.random.Generator, shape: tuple[int, int], recipe: Any) -> Profiles:
    """The first plume is an ellipse over a fifth of the scene; any others are small boxes."""
    rows, cols = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    radius = ((rows - 0.45) / 0.32) ** 2 + ((cols - rng.uniform(0.25, 0.4)) / 0.2) ** 2
    yield (radius < 1) * (np.exp(-1.5 * radius) if recipe.tapered else 1.0)
    for index in range(1, len(recipe.plumes)):
        yield _box(shape, shape[0] // 3, int(shape[1] * (0.58 + 0.08 * index)), 20, 20)


def _touching(rng: np.random.Generator, shape: tuple[int, int], recipe: Any) -> Profiles:
    left = int(shape[1] * rng.uniform(0.1, 0.3))
    for index in range(len(recipe.plumes)):
        yield _box(shape, shape[0] // 3 + int(rng.integers(-6, 6)), left + 30 * index, 27, 30)


def _overlapping(rng: np.random.Generator, shape: tuple[int, int], recipe: Any) -> Profiles:
    left = int(shape[1] * rng.uniform(0.1, 0.3))
    for index in range(len(recipe.plumes)):
        yield _box(shape, shape[0] // 3 + 8 * index, left + 24 * index, 33, 41)


def _streak(rng: np.random.Generator, shape: tuple[int, int], recipe: Any) -> Profiles:
    """A narrow, gusty plume that widens and thins downwind."""
    rows, cols = np.indices(shape)
    texture = shared_tool("make_scene").texture
    for index in range(len(recipe.plumes)):
        along = cols - shape[1] * (index + 0.1) / len(recipe.plumes)
        across = rows - shape[0] * rng.uniform(0.3, 0.6) - rng.uniform(-0.3, 0.3) * along
        width = 2 + 0.08 * np.maximum(along, 0)
        body = 2 / width * np.exp(0.3 * texture(rng, shape, 2) - (across / width) ** 2)
        yield np.where((along > 0) & (along < 90) & (body > 0.12), body, 0)


LAYOUTS: dict[str, Callable[..., Profiles]] = {
    "dozen": _dozen,
    "fifth": _fifth,
    "touching": _touching,
    "overlapping": _overlapping,
    "streak": _streak,
}


def variant(
    kind: str, seed: int, layout: str = "", kelvin: float | None = None, **changes: Any
) -> Path:
    """`harness.scene`, with the plumes laid out otherwise or at another temperature."""
    if not layout and kelvin is None:
        return scene(kind, seed, **changes)
    named = "".join(f"-{key}={value}" for key, value in sorted(changes.items()))
    folder = SCENES / f"{kind}-{seed}-{layout}-{kelvin}{named}".replace(" ", "")
    if not folder.exists():
        generator = shared_tool("make_scene")
        partial = folder.with_name(f"{folder.name}.{os.getpid()}")
        with mock.patch.multiple(
            generator,
            plume_profiles=LAYOUTS.get(layout, generator.plume_profiles),
            PLUME_K=kelvin or generator.PLUME_K,
        ):
            recipe = dataclasses.replace(generator.RECIPES[kind], **changes)
            generator.make_scene(recipe, partial, seed)
        partial.rename(folder)
    return folder


def damaged(radiance: np.ndarray, seed: int) -> np.ndarray:
    """A copy with missing pixels, dead, constant and copied bands, hot pixels and stripes."""
    rng, values = np.random.default_rng(seed), radiance.copy()
    rows, cols, bands = values.shape
    values *= 1 + 0.003 * rng.normal(size=(cols, bands)).astype(np.float32)
    values[:, rng.choice(cols, 12)] *= rng.uniform(0.95, 1.05, (12, 1)).astype(np.float32)
    values[:, rng.choice(cols, 40), rng.choice(bands, 40)] += rng.normal(0, 0.5, 40)
    values[rng.choice(rows, 3), :, rng.choice(bands, 3)] += 0.3
    spikes = rows * cols // 200
    values[tuple(rng.choice(length, spikes) for length in values.shape)] *= rng.uniform(
        1.1, 5, spikes
    )
    values[rng.choice(rows, 100), rng.choice(cols, 100)] *= 3
    dead, constant, copied = rng.choice(bands - 1, 3, replace=False)
    values[..., dead], values[..., constant] = 0, 7.5
    values[..., copied] = values[..., copied + 1]
    values[rng.choice(rows, 200), rng.choice(cols, 200)] = np.nan
    values[rng.choice(rows, 100), rng.choice(cols, 100)] = -9999
    return values
