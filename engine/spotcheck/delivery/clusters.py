"""The delivery of clustering models."""

from spotcheck.delivery.reference import Reference
from spotcheck.delivery.tables import TableDelivery
from spotcheck.ranking.reader import RunReader
from spotcheck.store.results import Entry


class ClusterDelivery(TableDelivery):
    """The delivery of a clusterer, which has no tested predictions, and so no score to expect."""

    def complete_reference(
        self, reference: Reference, run: RunReader, entry: Entry, threshold: str | None
    ) -> Reference:
        return reference
