def test_a_running_platform_is_alive_and_ready(platform):
    assert platform.http.get("/healthz").json() == {"alive": True}
    answer = platform.http.get("/readyz")
    assert (answer.status_code, answer.json()["ready"]) == (200, True)


def test_static_files_need_no_collecting(platform):
    answer = platform.http.get("/static/rest_framework/css/default.css")
    assert answer.status_code == 200
    assert answer.headers["content-type"].startswith("text/css")
    assert len(answer.content) == int(answer.headers["content-length"]) > 0


def test_launch(launch):
    one = launch(webs=2)
    assert one.is_ready()
    assert one.webs[0].stop() == 0
    one.start()
    assert one.is_ready()
