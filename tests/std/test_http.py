import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from agency_runtime import approve, reject
from agency_runtime.values import Success, to_json
from agency_std.http import FetchMocks
from tests.support.library import Program

pytestmark = pytest.mark.anyio


@pytest.fixture
def http():
    return Program("http")


@pytest.fixture
async def sites():
    """Two loopback servers' addresses, and the paths that they were asked for."""
    seen = []

    async def answer(request):
        seen.append(request.path)
        match request.path:
            case "/go":
                return web.Response(status=302, headers={"Location": request.query["to"]})
            case "/loop":
                return web.Response(status=307, headers={"Location": "/loop"})
            case "/page":
                page = "<script>x()</script><h1>Tea</h1><a href='/b'>café</a>"
                return web.Response(text=page, content_type="text/html", charset="latin-1")
            case "/huge":
                return web.Response(body=bytes(11 << 20))
            case "/missing":
                return web.Response(status=404, text="nope")
        echoed = [request.method, request.headers.get("X-Key"), await request.text()]
        return web.json_response([*echoed, request.headers.get("Content-Type")])

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with Server(app) as first, Server(app) as second:
        yield str(first.make_url("")), str(second.make_url("")), seen


async def test_an_object_is_sent_as_json(http, sites):
    site, _, _ = sites
    call = f'fetchJSON("{site}", "echo", {{ "X-Key": 1 }}, method: "POST", body: {{ a: 1 }})'
    assert await http.value(call) == Success(["POST", "1", '{"a":1}', "application/json"])
    assert http.asked == [{"baseUrl": site, "path": "echo", "method": "POST", "body": '{"a":1}'}]


async def test_a_page_becomes_markdown(http, sites):
    assert await http.value(f'fetchMarkdown("{sites[0]}/page")') == Success("# Tea\n\n[café](/b)")


async def test_an_error_status_is_a_failure_that_holds_no_credential(http, sites):
    refusal = await http.value(f'fetch("{sites[0]}", "/missing?k=hush", {{ "X-Key": "hush" }})')
    assert refusal.data == {"status": 404, "url": f"{sites[0]}/missing", "body": "nope"}
    assert "hush" not in to_json(refusal)


async def test_a_redirect_needs_its_own_approval(http, sites):
    site, other, seen = sites
    refusal = await http.value(
        f'fetch("{site}", "/go?to={other}/echo")',
        decide=lambda asked: approve() if asked["data"]["baseUrl"] == site else reject(),
    )
    assert (refusal.rejected, seen) == (True, ["/go"])
    assert http.asked[1] == {"baseUrl": other, "path": "/echo", "method": "GET"}


async def test_headers_follow_a_redirect_only_within_a_site(http, sites):
    site, other, _ = sites
    for target, key in ((site, "k"), (other, None)):
        reply = await http.value(f'fetchJSON("{site}/go?to={target}/e", "", {{ "X-Key": "k" }})')
        assert reply.value[1] == key


async def test_a_redirect_cannot_leave_the_allowed_domains(http, sites):
    site, other, seen = sites
    elsewhere = other.replace("127.0.0.1", "localhost")
    refusal = await http.value(f'fetch("{site}/go?to={elsewhere}", allowedDomains: ["127.0.0.1"])')
    assert ("allowedDomains" in refusal.error, seen) == (True, ["/go"])


@pytest.mark.parametrize(
    ("base", "path"), [("/api", "../admin"), ("/api", "%2e%2e/admin"), ("/api/../admin", "")]
)
async def test_the_interrupt_names_where_the_request_really_goes(http, sites, base, path):
    site, _, seen = sites
    await http.value(f'fetch("{site}{base}", "{path}")')
    assert (http.asked, seen) == (
        [{"baseUrl": site, "path": "/admin", "method": "GET"}],
        ["/admin"],
    )


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ('"{site}/huge"', "limit of 10 MB"),
        ('"{site}/loop"', "more than 10 times"),
        ('"{site}", body: "x"', "cannot have a body"),
        ('"{site}", "", {{ a: "b\\r\\nc: d" }}', "header"),
        ('"file:///tmp"', "not an http"),
    ],
)
async def test_refusals(http, sites, arguments, problem):
    assert problem in (await http.value(f"fetch({arguments.format(site=sites[0])})")).error


async def test_mocks_answer_in_place_of_the_network(http, sites):
    site, _, seen = sites
    mocks = [
        {"url": f"{site}/*", "method": "post", "body": {"a": {"b": 1}}, "return": {"n": 1}},
        {"urlPattern": "/two$", "return": "2"},
    ]
    replies = await http.value(
        f"""[
          fetchJSON("{site}/one", method: "POST", body: {{ a: {{ b: 1, c: 2 }} }}),
          fetch("{site}/two"),
          fetch("{site}/one"),
        ]""",
        services=[FetchMocks(mocks)],
    )
    assert replies[:2] == [Success({"n": 1}), Success("2")]
    assert (replies[2].error, seen) == (f"No fetchMock matched GET {site}/one", [])
