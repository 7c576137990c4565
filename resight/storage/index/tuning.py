"""How collections are laid out and searched, in Qdrant's JSON, for Edge and a server alike."""

from resight.settings.stores import StoreSettings
from resight.storage.index.models import Json, PayloadSchemaType

TERMS = "terms"
"""The name of a sparse collection's vector."""
SPARSE_SCAN = 200
"""If a filter passes fewer points, each is scored. Qdrant's 5,000 makes a small index slower than a large."""
DENSE_SCAN_KB = 2000
"""The same for dense vectors: about as many as a walk through the graph would score."""


def collection(size: int | None, settings: StoreSettings, of_banks: bool = False) -> Json:
    """With no size, its vectors are sparse. `parts` is for Edge alone."""
    indexing = settings.indexing
    placement = {
        "shard_number": settings.qdrant_shards,
        "replication_factor": settings.qdrant_replicas,
        "write_consistency_factor": settings.qdrant_write_consistency or settings.qdrant_replicas,
        "parts": (indexing.dense if size else indexing.banks if of_banks else indexing.sparse).model_dump(),
    }
    if not size:
        index = {"full_scan_threshold": SPARSE_SCAN, "datatype": "float16", "memory": "cold"}
        return placement | {"sparse_vectors": {TERMS: {"modifier": "idf", "index": index}}}
    return placement | {
        # Embeddings arrive as float16. A query walks the 8-bit copies, and reads only its hits' originals.
        "vectors": {"size": size, "distance": "Cosine", "datatype": "float16", "memory": "cold"},
        "quantization_config": {"scalar": {"type": "int8", "memory": "cached"}},
        "hnsw_config": {
            "m": indexing.links,
            "ef_construct": indexing.build_beam,
            "full_scan_threshold": DENSE_SCAN_KB,
        },
    }


def field_index(kind: PayloadSchemaType) -> Json:
    """Fields are only compared for equality, and the graph needs no links among the points of one video."""
    exact = {"lookup": True, "range": False} if kind == PayloadSchemaType.INTEGER else {}
    return {"type": kind.value, "enable_hnsw": False} | exact


def dense_search(settings: StoreSettings) -> Json:
    indexing = settings.indexing
    rescoring = {"rescore": True, "oversampling": indexing.oversampling}
    return {"hnsw_ef": indexing.query_beam, "quantization": rescoring}
