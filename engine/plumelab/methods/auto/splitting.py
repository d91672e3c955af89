"""Parting touching plumes: looking for a stretch of a plume that lacks one of its gases."""

from dataclasses import replace

import numpy as np

from plumelab.background.maps import labelled
from plumelab.methods.auto.beer_fit import USUAL_ERROR
from plumelab.methods.auto.outline import likeliest, smoothed
from plumelab.methods.auto.pixel_evidence import PixelEvidence
from plumelab.methods.auto.retrieval import Retrieval, refitted

_WORTH_A_FIT = 60.0  # log odds that a stretch lacks a gas


def parts_of(retrieval: Retrieval) -> list[Retrieval]:
    """Itself, or parts with different gases."""
    footprint, gases = retrieval.footprint, retrieval.identification.fit.gases
    if len(gases) < 2:
        return [retrieval]
    evidence = PixelEvidence.of(retrieval.scene, retrieval.template, footprint.window)
    levels, information = evidence.by_gas(footprint.profile, footprint.heat)
    # One gas's errors can pass for the lack of another.
    information *= footprint.mask / (1 + (USUAL_ERROR * evidence.signal) ** 2)
    lacking, best = np.zeros_like(footprint.mask), 0.0
    for level, certainty in zip(levels, information, strict=True):
        expected = smoothed(np.ones_like(level), level, certainty)
        # Its level where it is richest, which the mean over two touching plumes would dilute.
        richest, densest = (
            np.quantile(each[footprint.mask], 0.9) for each in (expected, footprint.profile)
        )
        expected = np.maximum(
            expected, np.minimum(footprint.profile / densest * 2, 1) * richest / 2
        )
        log_odds = certainty * expected * (expected / 2 - level)
        found = likeliest(log_odds) & footprint.mask
        labels = labelled(found)
        totals = np.bincount(labels[found], log_odds[found], 1)
        found &= (totals > _WORTH_A_FIT)[labels]
        if (total := log_odds[found].sum()) > best and (footprint.mask & ~found).any():
            lacking, best = found, total
    if not lacking.any():
        return [retrieval]
    part = refitted(refitted(replace(retrieval, footprint=footprint.only(lacking))))
    if set(gases) <= set(part.identification.fit.gases):
        return [retrieval]
    rest = refitted(refitted(replace(retrieval, footprint=footprint.only(~lacking))))
    return parts_of(part) + parts_of(rest)
