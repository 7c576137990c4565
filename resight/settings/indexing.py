"""Settings of the index's graphs, and of the parts in which Edge keeps a collection.

Edge applies a change to the parts that it builds from then on, and a server to the collections that it makes.
"""

from pydantic import Field, PositiveInt

from resight.settings.base import Group


class PartSettings(Group):
    fresh_points: PositiveInt
    """How many new points gather before they are indexed. More builds less often, and scans more."""
    merged_points: PositiveInt
    """The most that a merge gathers. More leaves fewer parts to ask, and takes more memory to build."""


class DensePartSettings(PartSettings):
    fresh_points: PositiveInt = 4096
    merged_points: PositiveInt = 600_000


class SparsePartSettings(PartSettings):
    fresh_points: PositiveInt = 2048
    merged_points: PositiveInt = 40_000


class BankPartSettings(SparsePartSettings):
    fresh_points: PositiveInt = 128
    """Few, since banks are seldom written, and each start of the index reads the fresh points anew."""


class IndexingSettings(Group):
    links: int = Field(default=16, ge=4)
    """HNSW's m. More finds more of the true neighbours, and costs 8 bytes a point each."""
    build_beam: int = Field(default=100, ge=4)
    """HNSW's ef_construct. More makes a better graph, more slowly."""
    query_beam: PositiveInt = 100
    """HNSW's ef. More finds more of the true neighbours, more slowly."""
    oversampling: float = Field(default=1.5, ge=1)
    """How many times the hits that a query wants are found by 8-bit vectors, then ranked by the true ones."""
    dense: DensePartSettings = DensePartSettings()
    sparse: SparsePartSettings = SparsePartSettings()
    banks: BankPartSettings = BankPartSettings()
