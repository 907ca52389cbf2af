"""What goes wrong. Each fault mends itself before it returns."""

import time

LEASE_SECONDS = 3


def kill_worker(site, chance):
    chance.choice(site.workers).kill()
    time.sleep(chance.uniform(0, 1))
    site.start()


def freeze_worker(site, chance):
    worker = chance.choice(site.workers)
    worker.freeze()
    time.sleep(LEASE_SECONDS + chance.uniform(1.5, 2.5))
    worker.thaw()


def kill_web(site, chance):
    chance.choice(site.webs).kill()
    time.sleep(chance.uniform(0, 1))
    site.start()


def wipe_redis(site, chance):
    site.redis.wipe()
    site.redis.kill()
    time.sleep(chance.uniform(0, 2))
    site.redis.start()


def restart_postgres(site, chance):
    chance.choice([site.postgres.kill, site.postgres.stop])()
    time.sleep(chance.uniform(0, 2))
    site.postgres.start()


# In the embedded shape the worker is the whole platform.
FAULTS = {
    "cluster": [kill_worker, freeze_worker, kill_web, wipe_redis, restart_postgres],
    "embedded": [kill_worker, freeze_worker],
}
