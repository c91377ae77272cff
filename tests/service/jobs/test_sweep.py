import time

import pytest
from pydantic import SecretStr

from lowfold_service.jobs.queues import QueueError
from lowfold_service.jobs.redis_queue import RedisQueue
from lowfold_service.jobs.sweep import Sweep
from lowfold_service.settings import Settings
from lowfold_store import Store
from tests.parts import redis_server
from tests.store.samples import table_of


def test_losing_redis_costs_a_lost_job_neither_time_nor_its_place_at_the_front(tmp_path):
    store, settings = Store.open(tmp_path), Settings(heartbeat_seconds=0.01, lost_after_seconds=0.05)
    lost, newer = (store.jobs.add({"algorithm": "mmi"}, {"data": table_of("mmi")}, []).id for _ in range(2))
    store.jobs.attempts.claim(lost, 3)
    with redis_server() as redis:
        queue = RedisQueue(SecretStr(redis.url), None)
        sweep = Sweep(store, queue, settings)
        sweep.recover()
        redis.kill()
        with pytest.raises(QueueError):
            sweep.recover()
        time.sleep(settings.lost_after_seconds)
        redis.start()
        sweep.recover()
        assert queue.waiting() == {lost, newer}
        redis.client.flushall()
        queue.put(newer)
        sweep.recover()
        sweep.recover()
        assert [queue.take(1), queue.take(1)] == [lost, newer]
        queue.close()


def test_a_job_that_was_queued_twice_stops_waiting_once_it_is_taken():
    with redis_server() as redis:
        queue = RedisQueue(SecretStr(redis.url), None)
        for job_id in "twice", "other", "twice":
            queue.put(job_id)
        assert (queue.take(1), queue.waiting()) == ("twice", {"other"})
        queue.close()
