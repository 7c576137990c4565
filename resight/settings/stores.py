"""Settings of the stores' servers, and of the vector index."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, SecretStr, model_validator

from resight.settings.base import Group


class IndexingSettings(Group):
    """These tune the vector index. Edge applies them to what it builds next, a server to new collections."""

    m: int = Field(default=16, ge=4)
    """Each point has this many edges in the HNSW graph. More finds more true neighbours, at 8 bytes each."""
    ef_construct: int = Field(default=100, ge=4)
    """HNSW weighs this many candidates for a new point's edges. More makes a better graph, more slowly."""
    ef_search: PositiveInt = 100
    """HNSW keeps this many candidates during a query. More finds more true neighbours, more slowly."""
    fresh_points: PositiveInt | None = None
    """Edge indexes new points once this many have gathered. More builds less often, and slows queries.

    By default it is 4,096 for embeddings, 2,048 for local features and 128 for the local features of banks.
    """


class StoreSettings(Group):
    """These say how to reach an S3 server and a Qdrant server, where `blobs` and `index` name them."""

    s3_endpoint: str | None = None
    """This URL names an S3 server other than Amazon's.

    Whatever is not set here comes from the AWS_* variables.
    """
    s3_region: str | None = None
    """The buckets are in this region."""
    s3_bucket_regions: dict[str, str] = Field(default={})
    """This gives the region of each bucket that lies elsewhere, by the bucket's name."""
    s3_access_key_id: str | None = None
    """Requests to the buckets are signed with the key of this id."""
    s3_secret_access_key: SecretStr | None = None
    """Requests to the buckets are signed with this secret."""

    qdrant_api_key: SecretStr | None = None
    """Every request to the Qdrant server carries this key."""
    qdrant_ca_file: Path | None = None
    """The authorities in this PEM file vouch for the Qdrant server, in place of the public ones."""
    qdrant_timeout_s: PositiveInt = 60
    """One request to the Qdrant server may take this long.

    Less notices an outage sooner, and may mistake a slow server for one.
    """
    qdrant_prefix: str = Field(default="resight", pattern=r"^[A-Za-z0-9_-]+$")
    """Each collection's name begins with this. Installations that share a server need one each."""
    qdrant_shards: PositiveInt | None = None
    """Each new collection has this many shards. By default the server chooses."""
    qdrant_replicas: PositiveInt = 1
    """Each new collection has this many replicas.

    More survives the loss of more nodes, and takes more room.
    """
    qdrant_write_consistency: PositiveInt | None = None
    """This many replicas must confirm a write, and by default all must.

    Fewer keeps writing when a node is lost, and can miss a match.
    """
    indexing: IndexingSettings = IndexingSettings()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if (self.qdrant_write_consistency or 1) > self.qdrant_replicas:
            raise ValueError("qdrant_write_consistency cannot exceed qdrant_replicas")
        return self
