import pytest
from aiohttp import web
from django.core.exceptions import ImproperlyConfigured

from a2a_platform import outbound
from a2a_platform.outbound import policy

pytestmark = pytest.mark.once

PUBLIC = "93.184.216.34"

NOT_PUBLIC = """
    127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0x7f.1 0177.0.0.1 017700000001 127.0.0.1. 0 0.0.0.0
    \uff11\uff12\uff17.0.0.1 127\u30020\u30020\u30021 localhost LOCALHOST. a.localhost
    10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254 0xa9fea9fe 168.63.129.16 192.0.0.192 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255
    [::1] [::] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1]
    [2002:7f00:1::] [2001::1] [fe80::1] [fe80::1%25eth0] [fd00:ec2::254] [fec0::1] [ff02::1]
    %31%32%37.0.0.1 1.2.3.4.5 999.1.1.1 09.1.1.1
""".split()  # noqa: SIM905


async def hello(request):
    return web.Response(text="hello")


@pytest.mark.parametrize("host", NOT_PUBLIC)
async def test_an_address_that_is_not_public_is_refused_in_any_spelling(net, host):
    with pytest.raises(outbound.Forbidden):
        outbound.check_url(f"https://{host}/hook", "acme")
    with pytest.raises(outbound.Forbidden):
        await outbound.open_connection(host, 443, tenant="acme")
    assert net.dialled == []


@pytest.mark.parametrize(
    "url",
    [
        *["", "hook", "//a.test/", "https://", "https:///x", "ftp://a.test/", "file:///etc/passwd", "https://[::1"],
        *["http://a.test/", f"http://{PUBLIC}/", "https://a.test:0/", "https://a.test:99999/", "https://a..test/"],
        *["https://u:p@a.test/", "https://a.test\\@b.test/", "https://a.test/\r\nX: y", "https://a.test/\0"],
        pytest.param("https://a.test/" + "x" * 9000, id="long"),
    ],
)
def test_a_malformed_or_plain_url_is_refused(url):
    with pytest.raises(outbound.Forbidden):
        outbound.check_url(url, "acme")


@pytest.mark.parametrize("host", [PUBLIC, "[2606:2800:220:1::1]", "[64:ff9b::5db8:d822]", "a.test", "bücher.test"])
def test_https_to_a_public_host_passes(host):
    assert outbound.check_url(f"https://{host}/hook", "acme").path == "/hook"


async def test_only_the_public_addresses_of_a_name_are_dialled(net):
    net.names = {"inside.test": ["10.0.0.1", "::1"], "mixed.test": ["10.0.0.1", PUBLIC]}
    with pytest.raises(outbound.Forbidden) as refused:
        await outbound.fetch("GET", "https://inside.test/", tenant="acme")
    assert "10.0.0.1" not in str(refused.value)
    with pytest.raises(outbound.Unreachable):
        await outbound.fetch("GET", "https://mixed.test/", tenant="acme")
    assert net.dialled == [(PUBLIC, 443)]


async def test_a_name_that_changes_its_answer_gains_nothing(net):
    answers = iter([[PUBLIC], ["10.0.0.1"]])
    net.names["rebind.test"] = lambda: next(answers)
    with pytest.raises(outbound.Unreachable):
        await outbound.fetch("GET", "https://rebind.test/", tenant="acme")
    with pytest.raises(outbound.Forbidden):
        await outbound.fetch("GET", "https://rebind.test/", tenant="acme")
    assert net.dialled == [(PUBLIC, 443)]


async def test_an_allowance_opens_only_what_it_names(net, serve, configure):
    configure(A2A_OUTBOUND_ALLOW=["10.1.0.0/16", "wiki.test:8080"])
    net.names = {"wiki.test": ["10.2.0.1"], "alias.test": ["10.2.0.1"], "lan.test": ["10.1.2.3"]}
    await serve(hello, at=("10.1.2.3", 80))
    await serve(hello, at=("10.2.0.1", 8080))
    for url in ["http://10.1.2.3/", "http://lan.test/", "http://WIKI.test:8080/"]:
        await outbound.vet_url(url, "acme")
        assert (await outbound.fetch("GET", url, tenant="acme")).body == b"hello"
    for url in ["http://wiki.test:8081/", "http://alias.test:8080/", "http://10.2.0.1:8080/", "http://unknown.test/"]:
        with pytest.raises(outbound.Forbidden):
            await outbound.vet_url(url, "acme")


async def test_one_tenants_allowance_and_open_connection_serve_no_other(net, serve, configure):
    configure(A2A_OUTBOUND_ALLOW=["10.1.0.0/16@acme", "10.9.0.0/16"])
    net.names["lan.test"] = ["10.1.2.3"]
    await serve(hello, at=("10.1.2.3", 80))
    assert (await outbound.fetch("GET", "http://lan.test/", tenant="acme")).ok
    with pytest.raises(outbound.Forbidden):
        await outbound.fetch("GET", "http://lan.test/", tenant="globex")


@pytest.mark.parametrize("target", ["db.test:5432", "alias.test:5432", "10.0.0.5:5432", "127.0.0.2:6390", "[::1]:6390"])
@pytest.mark.filterwarnings("ignore:Overriding setting DATABASES")
async def test_no_allowance_opens_our_own_database_or_redis(net, configure, target):
    configure(
        A2A_OUTBOUND_ALLOW=["0.0.0.0/0", "::/0", target],
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "HOST": "db.test", "PORT": ""}},
        REDIS_URL="redis://localhost:6390/0",
    )
    net.names = {"db.test": ["10.0.0.5"], "alias.test": ["10.0.0.5"]}
    with pytest.raises(outbound.Forbidden, match="never"):
        await outbound.vet_url(f"http://{target}/", "acme")
    with pytest.raises(outbound.Forbidden, match="never"):
        await outbound.fetch("GET", f"http://{target}/", tenant="acme")
    assert net.dialled == []


@pytest.mark.parametrize("entry", ["wiki.test", "10.0.0.0/33", "wiki.test:http", "wiki.test:0", ":80"])
def test_a_mistyped_allowance_is_named(configure, entry):
    configure(A2A_OUTBOUND_ALLOW=[entry])
    with pytest.raises(ImproperlyConfigured, match=entry):
        policy.allowances()
