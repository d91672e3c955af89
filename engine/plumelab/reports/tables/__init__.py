"""Every table of a result. Light enough for the window to import."""

from plumelab.reports.catalogue import Entry
from plumelab.reports.tables import findings, provenance, scores
from plumelab.reports.tables.table import Cell, Table, write_csv

__all__ = ["TABLES", "Cell", "Table", "write_csv"]


def _tally(kind: str) -> Entry[Table]:
    title = scores.TALLY_TITLES[kind]
    return Entry(title, lambda *results: scores.tally_tables(*results).get(kind), compares=True)


TABLES: dict[str, Entry[Table]] = {
    "plumes": Entry("Plumes", findings.plume_table),
    "amounts": Entry("Amounts", findings.amount_table),
    "rates": Entry("Emission rates", findings.rate_table),
    "review": Entry("What the analyst changed", findings.review_table),
    "mixtures": Entry("Ranked mixtures", findings.mixture_table),
    "rejected": Entry("Candidates that are not gas", findings.rejected_table),
    "gases": Entry("Gases called", findings.gas_table),
    "limits": Entry("Detection limits", findings.limit_table),
    "thresholds": Entry("Thresholds", findings.threshold_table),
    "metrics": Entry("Metrics", scores.metric_table, compares=True),
    "confusion": Entry("Confusion table", scores.confusion_table),
    "roc-areas": Entry("Areas under the ROC curves", scores.roc_table, compares=True),
    **{f"tally-{kind}": _tally(kind) for kind in scores.TALLY_TITLES},
    "similarity": Entry("Similarity of signatures", scores.similarity_table),
    "convergence": Entry("Convergence", findings.convergence_table),
    "chosen": Entry("Values chosen from the data", findings.chosen_table),
    "runs": Entry("Runs", provenance.run_table, compares=True),
    "settings": Entry("Settings", provenance.settings_table, compares=True),
    "inputs": Entry("Input files and hashes", provenance.input_table, compares=True),
    "sources": Entry("Signatures and hashes", provenance.source_table, compares=True),
    "embedded": Entry("Simulated plumes", provenance.embedded_table, compares=True),
}
