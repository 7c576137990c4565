"""The pipeline's state."""

import logging

from flask import Blueprint, render_template

from resight.console import services
from resight.errors import StoreError
from resight.submissions.backlog import COUNTED_UP_TO, lags
from resight.videos.service import UNFINISHED

logger = logging.getLogger(__name__)

LISTED = 8

blueprint = Blueprint("pipeline", __name__)


@blueprint.get("/pipeline")
def state() -> str:
    settings, videos = services().settings, services().videos
    waiting = None
    try:
        waiting = lags(settings) if settings.kafka else None
    except StoreError as error:
        logger.warning("The consumers' lag could not be read: %s", error)
    return render_template(
        "pipeline.html",
        backlog=services().intake.backlog(),
        to_review=services().verdicts.open_cases(COUNTED_UP_TO),
        unsettled=services().banks.unsettled(),
        has_kafka=bool(settings.kafka),
        lags=waiting,
        pages={name: videos.unfinished(name, "", LISTED) for name in UNFINISHED},
    )
