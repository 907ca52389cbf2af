import asyncio
import gzip
import ssl

import httpx2
import pytest
import trustme
from aiohttp import web

from a2a_platform import outbound
from a2a_platform.outbound.transport import httpx_client
from tests.outbound.test_guard import PUBLIC, hello

pytestmark = pytest.mark.once


@pytest.fixture
def local(serve, configure):
    configure(A2A_OUTBOUND_ALLOW=["127.0.0.1/32"])

    async def start(handler):
        return f"http://127.0.0.1:{await serve(handler)}/"

    return start


@pytest.fixture
async def site(net, serve, tmp_path):
    """https://site.test, at a public address that leads to loopback. Gives its authority's file and its port."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("site.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    net.names = {"site.test": [PUBLIC], "other.test": [PUBLIC]}
    return str(tmp_path / "ca.pem"), await serve(hello, at=(PUBLIC, 443), tls=context)


async def test_redirects_and_cookies_are_ignored_and_connections_reused(net, local):
    async def handler(request):
        headers = {"Location": "https://10.0.0.1/", "Set-Cookie": "a=b"}
        return web.Response(status=307, headers=headers, text=request.headers.get("Cookie", "none"))

    url = await local(handler)
    for _ in range(2):
        answer = await outbound.fetch("POST", url, tenant="acme", body=b"x")
        assert (answer.status, answer.headers["location"], answer.body) == (307, "https://10.0.0.1/", b"none")
    assert len(net.dialled) == 1


async def test_size_is_bounded_after_decompression(local):
    async def bomb(request):
        return web.Response(body=gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"})

    with pytest.raises(outbound.TooLarge):
        await outbound.fetch("GET", await local(bomb), tenant="acme")


async def test_an_answer_that_never_ends_times_out(local):
    async def stall(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"first")
        await asyncio.Event().wait()

    url = await local(stall)
    with pytest.raises(outbound.TimedOut):
        await outbound.fetch("GET", url, tenant="acme", timeout=0.1)
    async with outbound.stream("GET", url, tenant="acme", timeout=1) as answer:
        chunks = answer.chunks()
        assert await anext(chunks) == b"first"
        with pytest.raises(outbound.TimedOut):
            await anext(chunks)


async def test_a_body_that_is_cut_short_is_an_error(local):
    async def cut(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    with pytest.raises(outbound.Unreachable):
        await outbound.fetch("GET", await local(cut), tenant="acme")


async def test_a_header_cannot_carry_another(net, local):
    with pytest.raises(outbound.Forbidden):
        await outbound.fetch("GET", await local(hello), tenant="acme", headers={"X-Key": "a\r\nX-Admin: 1"})
    assert net.dialled == []


async def test_blocking_callers_and_tunnels(local):
    url = await local(hello)
    assert (await asyncio.to_thread(outbound.fetch_blocking, "GET", url, tenant="acme")).body == b"hello"
    reader, writer = await outbound.open_connection("127.0.0.1", httpx2.URL(url).port, tenant="acme")
    writer.write(b"GET / HTTP/1.0\r\n\r\n")
    assert (await reader.read()).endswith(b"hello")
    writer.close()


async def test_httpx_goes_through_the_guard_on_every_hop(net, local):
    async def handler(request):
        if request.path == "/away":
            return web.Response(status=302, headers={"Location": "https://10.0.0.1/"})
        return web.json_response(await request.json())

    url = await local(handler)
    async with httpx_client("acme", follow_redirects=True) as client:
        assert (await client.post(url, json={"a": "한"})).json() == {"a": "한"}
        with pytest.raises(httpx2.ConnectError) as refused:
            await client.get(url + "away")
    assert isinstance(refused.value.__cause__, outbound.Forbidden)
    assert {address for address, _ in net.dialled} == {"127.0.0.1"}


async def test_a_private_authority_is_trusted_once_named_and_only_for_its_hosts(site, configure):
    with pytest.raises(outbound.Unreachable, match="not trusted"):
        await outbound.fetch("GET", "https://site.test/", tenant="acme")
    configure(A2A_OUTBOUND_CA_FILE=site[0])
    assert (await outbound.fetch("GET", "https://site.test/", tenant="acme")).body == b"hello"
    with pytest.raises(outbound.Unreachable, match="not trusted"):
        await outbound.fetch("GET", "https://other.test/", tenant="acme")


async def test_the_egress_proxy_is_given_the_address_that_was_judged(net, site, configure):
    asked = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def proxy(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", site[1])
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    server = await asyncio.start_server(proxy, "127.0.0.1", 0)
    net.names |= {"proxy.test": ["10.0.0.9"], "inside.test": ["10.0.0.1"]}
    net.routes["10.0.0.9", 3128] = server.sockets[0].getsockname()[1]
    configure(A2A_OUTBOUND_CA_FILE=site[0], A2A_OUTBOUND_PROXY="http://me:pw@proxy.test:3128")
    answer = await outbound.fetch("GET", "https://site.test/", tenant="acme", headers={"Connection": "close"})
    with pytest.raises(outbound.Forbidden):
        await outbound.fetch("GET", "https://inside.test/", tenant="acme")
    server.close()
    assert answer.body == b"hello"
    assert net.dialled == [("10.0.0.9", 3128)]
    assert asked == [
        f"CONNECT {PUBLIC}:443 HTTP/1.1\r\nHost: {PUBLIC}:443\r\nProxy-Authorization: Basic bWU6cHc=\r\n\r\n"
    ]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("a%3Ab/%7Ec?sp=%2Frun&sig=x%2By%2fz%3D&list[]=1", "a%3Ab/%7Ec?sp=%2Frun&sig=x%2By%2fz%3D&list[]=1"),
        ('é?q="é"&sp=%2F#part', "%C3%A9?q=%22%C3%A9%22&sp=%2F"),
    ],
)
async def test_a_signed_url_arrives_as_it_was_written(local, given, sent):
    async def echo(request):
        return web.Response(text=request.raw_path)

    assert (await outbound.fetch("GET", await local(echo) + given, tenant="acme")).body.decode() == f"/{sent}"
