"""A seeded storm over a service with two workers a stage: kills, broker restarts and a PostgreSQL outage."""

import random
import time
from collections import Counter

from resight.matches import match_listing
from resight.storage.catalog import listing, videos
from tests.servers.server import PATIENCE_S
from tests.service import STAGES


def weather(service, kafka, postgres, events, seed, kills, restarts=1, pause_s=1.0, **environment):
    """Send the events while the faults strike, wait until all is through, and return the faults' tally.

    A function among the events is called in its turn.
    """
    chance = random.Random(seed)
    workers = {(stage, number): service.start(stage, **environment) for stage in STAGES for number in (1, 2)}
    for worker in workers.values():
        worker.when_ready()

    faults = ["kill"] * kills + ["broker"] * restarts + ["postgres"]
    chance.shuffle(faults)
    share = -(-len(events) // len(faults))
    for round_number, fault in enumerate(faults):
        play(service, events[round_number * share : (round_number + 1) * share])
        time.sleep(chance.uniform(0, pause_s))
        if fault == "kill":
            place = chance.choice(sorted(workers))
            assert workers[place].poll() is None, workers[place].log.read_text()
            workers[place].kill()
            workers[place] = service.start(place[0], **environment)
        else:
            server = kafka if fault == "broker" else postgres
            server.stop()
            time.sleep(chance.uniform(2, 4))
            server.start()
    service.drain(PATIENCE_S + 10 * len(events))
    assert all(worker.poll() is None for worker in workers.values()), "a worker died of itself"
    return Counter(faults)


def play(service, events):
    for event in events:
        if callable(event):
            event()
        else:
            service.send(event)


def findings(catalog):
    """All that a run found, in a form that can be compared with another's."""
    return {
        video_id: (
            _without_revision(listing.whole(catalog, video_id)),
            sorted(
                (match.match_id, round(match.score, 4))
                for match in match_listing.matches_of(catalog, video_id).objects
            ),
        )
        for video_id in videos.all_ids(catalog)
    }


def _without_revision(video):
    """It is the time at which the event was sent."""
    video.ClearField("revision")
    return video
