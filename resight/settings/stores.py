"""Settings of the index's graphs, and of the parts in which Edge keeps a collection.

Edge applies a change to the parts that it builds from then on, and a server to the collections that it makes.
"""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, SecretStr, model_validator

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


class StoreSettings(Group):
    s3_endpoint: str | None = None
    """The URL of an S3 server other than Amazon's. What is not set here comes from the AWS_* variables."""
    s3_region: str | None = None
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None

    qdrant_api_key: SecretStr | None = None
    qdrant_ca_file: Path | None = None
    """The authorities that an https: server is checked against, in PEM, in place of the public ones."""
    qdrant_timeout_s: PositiveInt = 60
    qdrant_prefix: str = Field(default="resight", pattern=r"^[A-Za-z0-9_-]+$")
    """Leads each collection's name. Installations that share a server need one each."""
    qdrant_shards: PositiveInt | None = None
    """Of each new collection. By default the server chooses."""
    qdrant_replicas: PositiveInt = 1
    qdrant_write_consistency: PositiveInt | None = None
    """Replicas that must confirm a write, by default all. Fewer outlasts a lost node, and can miss pairs."""
    indexing: IndexingSettings = IndexingSettings()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.qdrant_write_consistency or 1) > self.qdrant_replicas:
            raise ValueError("qdrant_write_consistency cannot exceed qdrant_replicas")
        return self
