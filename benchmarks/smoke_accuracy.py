"""Default smoke models on real images that played no part in the fit."""

from pathlib import Path

from benchmarks.harness import SHARED, Row
from plumelab import smoke

DATA = SHARED / "data/masks-and-images"
SEEDS = 0, 1, 2


def scored(what: str, train: tuple[Path, Path], test: tuple[Path, Path], target: str = "") -> Row:
    images = smoke.labelled_images(*train) + smoke.labelled_images(*test, "test")
    runs = [smoke.fit(images, seed=seed).training.test for seed in SEEDS]

    def figures(form: str) -> str:
        all_counts = [
            smoke.PixelCounts.pooled(getattr(score, form) for score in run) for run in runs
        ]
        overlaps = ", ".join(f"{counts.iou:.3f}" for counts in all_counts)
        first = all_counts[0]
        rates = f"{first.clear_error:.1%}, {first.smoke_error:.1%}, {first.error:.1%}"
        return f"IoU {overlaps}; wrong {rates}"

    return Row(what, figures("autologistic"), f"unsmoothed: {figures('logistic')}", target)


def run() -> list[Row]:
    """IoU for each seed, then the first seed's errors on clear, smoke and all pixels."""
    train, test = (
        (DATA / "burn-scars" / name / "images", DATA / "burn-scars" / name / "masks")
        for name in ("train", "test")
    )
    morning, afternoon = ((path, path) for path in sorted((DATA / "himawari-smoke").glob("*.nc")))
    return [
        scored("Burn scars, train → test", train, test, "0.65"),
        scored("Burn scars, test → train", test, train, "0.76"),
        scored("Himawari, 00:10 → 06:50", morning, afternoon),
        scored("Himawari, 06:50 → 00:10", afternoon, morning),
    ]
