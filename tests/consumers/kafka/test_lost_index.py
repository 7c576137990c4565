"""A running worker survives the loss of its index, through a real broker."""

import shutil
from contextlib import closing

from resight.moderation.banks.service import Banks
from resight.moderation.texts import Label
from resight.moderation.verdicts.service import Verdicts
from resight.storage.catalog import analyses
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_ALLOW, ACTION_BLOCK


def test_a_worker_whose_index_is_deleted_under_it_still_blocks_and_matches(new_service):
    service = new_service()
    service.start().when_ready()
    service.upload("mug", "mug")
    service.upload("lamp", "lamp")
    service.drain()
    with (
        closing(Stores(service.settings)) as stores,
        closing(Banks(service.settings, stores, "ann")) as banks,
    ):
        [mug] = analyses.majors_of(stores.catalog, "mug")
        banks.create("fakes", "block")
        banks.add.object("fakes", "mug", mug.key.object_id, Label(), actor="ann")
        banks.settle()

        shutil.rmtree(service.settings.data / "index")
        service.upload("one", "mug")
        service.upload("two", "lamp")
        service.drain()
        assert [Verdicts(stores.catalog).get(each).action for each in ("one", "two")] == [
            ACTION_BLOCK,
            ACTION_ALLOW,
        ]
    assert service.published_for("two") == ["lamp"]
