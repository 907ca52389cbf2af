import pytest

from tests.harness import eventually


def test_a_running_platform_is_alive_and_ready(platform):
    assert platform.http.get("/healthz").json() == {"alive": True}
    answer = platform.http.get("/readyz")
    assert (answer.status_code, answer.json()["ready"]) == (200, True)


@pytest.mark.once
def test_static_files_need_no_collecting(platform):
    answer = platform.http.get("/static/rest_framework/css/default.css")
    assert answer.status_code == 200
    assert answer.headers["content-type"].startswith("text/css")
    assert len(answer.content) == int(answer.headers["content-length"]) > 0


@pytest.mark.cluster
def test_views_reuse_their_database_connections(platform, tenant):
    def sessions():
        return platform.sql("SELECT sessions FROM pg_stat_database WHERE datname = current_database()")[0][0]

    before = sessions()
    assert {tenant.api.get("agents/").status_code for _ in range(60)} == {200}
    assert sessions() - before < 30


@pytest.mark.cluster
def test_readiness_says_what_is_missing_and_does_not_need_redis(launch):
    cluster = launch({"A2A_METRICS_TOKEN": "token"}, own_postgres=True, workers=0)

    def failing():
        answer = cluster.http.get("/readyz")
        assert cluster.http.get("/healthz").status_code == 200
        found = {name for name, finding in answer.json()["checks"].items() if finding != "ok"}
        assert answer.status_code == (503 if found - {"redis"} else 200)
        assert "127.0.0.1" not in answer.text
        return found

    def scrape():
        return cluster.http.get("/metrics", headers={"Authorization": "Bearer token"}).text.splitlines()

    eventually(lambda: failing() == {"workers"})
    cluster.add_worker()
    cluster.postgres.kill()
    eventually(lambda: "database" in failing())
    cluster.postgres.start()
    cluster.wait_ready()

    caller = cluster.tenant().caller("tests.handlers.ops:echo")
    cluster.redis.freeze()
    assert "a2a_redis_up 0.0" in scrape()
    assert failing() == {"redis"}
    cluster.redis.kill()
    assert caller.send("polled")["task"]["artifacts"][0]["parts"][0]["text"] == "POLLED"
    assert failing() == {"redis"}
    cluster.redis.start()
    eventually(lambda: "a2a_redis_up 1.0" in scrape() and not failing())

    cluster.redis.kill()
    assert cluster.workers[0].stop() == 0
    eventually(lambda: "workers" in failing())
