"""The HTTP routes, through a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from starlette.applications import Starlette
from starlette.routing import Mount

from agency_runtime.serve import create_app
from agency_runtime.stores import open_store
from tests.support.model_server import Call, calls
from tests.support.programs import load
from tests.support.serving import ORDER, RECEIPT, SHOP, effects, on_a_thread, wait_until

APPROVE = {"type": "approve"}


def test_only_exports_are_listed_and_called(serve):
    client = serve()
    listed = client.get("/list").json()
    add = {"name": "add", "description": "Adds two numbers.", "destructive": False}
    assert listed["functions"][0] == add | {"idempotent": True}
    assert {"name": "sort", "parameters": ["message", "queue"]} in listed["nodes"]
    assert client.call("/function/add", a=3, b=4) == {"success": True, "value": 7}
    assert client.call("/functions/add", a=3)["value"] == 5
    assert client.call("/function/checkout", order=ORDER)["value"] == RECEIPT
    for path in ("function/secret", "node/internal", "node/add", "function/explode", "nothing"):
        reply = client.post(f"/{path}")
        assert (reply.status_code, reply.json()["success"]) == (404, False)


def test_bad_requests_are_refused_with_the_field(serve):
    client = serve(max_body_bytes=5000)
    bad_order = ORDER | {"lines": [{"price": "free"}]}
    for path, body, status, named in [
        ("/function/add", {"a": "3"}, 422, "a: expected a number"),
        ("/function/add", {}, 422, "'a'"),
        ("/function/add", {"a": 1, "self": 1}, 422, "'self'"),
        ("/function/add", [1], 400, "object"),
        ("/node/pay", {"order": bad_order}, 422, "order.lines[0].price"),
        ("/node/greet?conversationId=", {}, 422, "conversation_id"),
        ("/runs", {"node": "greet", "conversation": "a"}, 422, "conversation"),
        ("/runs", {"node": "internal"}, 404, "internal"),
        ("/resume", {"interrupts": [{"id": "i1"}], "responses": []}, 422, "interrupts.0.runId"),
        (
            "/resume",
            {"interrupts": [{"id": "i", "runId": "\0"}], "responses": [APPROVE]},
            404,
            "id",
        ),
        ("/function/find", {"id": "x" * 5000}, 413, "5,000 bytes"),
    ]:
        reply = client.post(path, json=body)
        assert (reply.status_code, named in reply.json()["error"]) == (status, True), reply.text
    for text in (b"{", b'{"a": NaN}', b"\xff", b"[" * 4000):
        assert client.post("/function/add", content=text).status_code == 400
    assert client.post("/function/add", content=iter([b" " * 3000] * 2)).status_code == 413
    assert client.post("/function/add", content=b'\xef\xbb\xbf{"a": 1}').json()["value"] == 3


def test_an_error_goes_to_the_log_and_a_declared_failure_to_the_client(serve, caplog):
    client = serve()
    for reply in (client.post("/node/crash"), client.post("/function/find", json={"id": "boom"})):
        run = client.get(f"/runs/{reply.json()['runId']}")
        assert (reply.status_code, run.json()["code"]) == (500, "failed")
        assert "hunter2" not in reply.text + run.text
        assert any(run.json()["id"] in each and "hunter2" in each for each in caplog.messages)
    failure = client.call("/function/find", id="7")["value"]
    assert (failure["success"], failure["error"], failure["args"]) == (False, "No order 7", None)


def test_a_pause_stays_on_the_server_and_is_answered_once(serve, store_url):
    one, other = serve(store=store_url), serve(store=store_url)
    paused = one.call("/node/pay", order=ORDER)
    [asked] = paused["value"]["interrupts"]
    assert asked == {
        "type": "interrupt",
        "runId": asked["runId"],
        "id": "i1",
        "effect": "shop::refund",
        "message": "Pay?",
        "data": {"amount": 1},
        "origin": "./main.agency",
    }
    assert one.resume(paused).status_code == 422
    assert one.resume(paused, {"type": "propagate"}).status_code == 422
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda each: each.resume(paused, APPROVE), [one, other] * 3))
    assert sorted(each.status_code for each in replies) == [200] + [409] * 5
    assert [each.json()["value"] for each in replies if each.is_success] == [RECEIPT]
    assert effects() == ["paid"]


def test_two_people_may_answer_different_interrupts_at_once(serve):
    client = serve()
    asked = client.call("/node/both")["value"]["interrupts"]
    pauses = [{"value": {"interrupts": [each]}} for each in asked]
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda each: client.resume(each, APPROVE), pauses))
    assert [each.status_code for each in replies] == [200, 200]
    assert ["refunded 1", "refunded 2"] in [each.json()["value"] for each in replies]


def test_a_run_may_have_an_id_in_any_script(serve):
    client = serve()
    client.post("/runs", json={"node": "greet", "runId": "注文"})
    followed = client.get("/runs/注文/events")
    assert (followed.status_code, followed.headers["X-Run-Id"]) == (200, "%E6%B3%A8%E6%96%87")


def test_answers_carry_values_and_reasons_and_may_come_one_by_one(serve):
    client = serve()
    named = client.resume(client.call("/node/greet"), APPROVE | {"value": "Ada"})
    assert named.json()["value"] == "Hello, Ada"
    no = {"type": "reject", "value": "Too much"}
    refused = client.resume(client.call("/function/refund", amount=9), no).json()
    assert (refused["success"], refused["code"], refused["error"]) == (
        False,
        "rejected",
        "Too much",
    )
    first = {"value": {"interrupts": client.call("/node/both")["value"]["interrupts"][:1]}}
    rest = client.resume(first, APPROVE).json()
    assert client.resume(first, APPROVE).status_code == 409
    assert client.resume(rest, APPROVE).json()["value"] == ["refunded 1", "refunded 2"]


def test_a_run_is_started_followed_answered_and_continued(serve, model_server):
    model_server.script(calls(Call("refund", {"amount": 5})), "It is refunded.", "You are welcome.")
    client = serve()
    body = {"node": "chat", "args": {"message": "Refund"}, "conversationId": "ada", "runId": "r1"}
    assert client.post("/runs", json=body).status_code == 202
    assert client.post("/runs", json=body).status_code == 409
    *before, (_, end, run) = client.events("r1")
    assert (end, run["status"], run["conversationId"]) == ("end", "paused", "ada")
    assert before[-1][2]["interrupt"] == run["interrupts"][0]

    assert client.post("/runs/r1/answers", json={"answers": {"i1": APPROVE}}).status_code == 202
    assert client.post("/runs/r1/answers", json={"answers": {"i1": APPROVE}}).status_code == 409
    *after, (_, _, run) = client.events("r1", headers={"Last-Event-ID": before[-1][0]})
    assert "".join(data["text"] for _, kind, data in after if kind == "text") == run["value"]
    assert run == client.get("/runs/r1").json() and run["cost"] > 0
    assert client.events("r1")[:-1] == before + after
    assert client.get("/runs/r1/events?after=x").status_code == 400
    assert client.post("/runs/r1/cancel").status_code == 409

    client.call("/node/chat?conversationId=ada", message="Thanks")
    assert "It is refunded." in str(model_server.requests[-1].body)


def test_a_cancelled_run_does_no_more(serve):
    client = serve()
    run = client.call("/runs", node="slow", args={"ms": 60_000})
    wait_until(effects)
    assert client.post(f"/runs/{run['id']}/cancel").json()["status"] == "cancelled"
    assert client.events(run["id"])[-1][2]["code"] == "cancelled"
    assert effects() == ["before 60000"]


def test_the_runs_of_other_nodes_in_the_store_are_not_found(serve, desk):
    desk.internal.with_options(store="sqlite:///runs.db", run_id="private").sync()
    assert serve().get("/runs/private").status_code == 404


def test_the_key_host_and_origin_are_checked(serve):
    client = serve(
        api_key="sesame", allowed_hosts=["agent.test"], allowed_origins=["https://app.test"]
    )
    key = {"Authorization": "Bearer sesame"}
    for headers, status in [
        ({}, 401),
        ({"Authorization": "Bearer sesam"}, 401),
        ({"Authorization": b"Bearer s\xe9same"}, 401),
        (key, 200),
        (key | {"Host": "localhost:9"}, 200),
        (key | {"Host": "[::1]:9"}, 200),
        (key | {"Host": "Agent.test:443", "Origin": "https://agent.test:443"}, 200),
        (key | {"Host": "other.test"}, 403),
        (key | {"Host": "localhost.other.test", "Origin": "http://localhost.other.test"}, 403),
        (key | {"Origin": client.url}, 200),
        (key | {"Origin": "https://app.test"}, 200),
        (key | {"Origin": "http://localhost:1"}, 403),
        (key | {"Origin": "null"}, 403),
    ]:
        assert client.get("/list", headers=headers).status_code == status, headers
    asking = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST"}
    allowed = client.options("/runs", headers=asking).headers["Access-Control-Allow-Origin"]
    assert allowed == "https://app.test"


def test_it_can_be_mounted_and_keeps_a_nodes_own_options(desk, project):
    node = desk.greet.with_options(store="sqlite:///own.db")
    with on_a_thread(Starlette(routes=[Mount("/agent", create_app([node]))])) as client:
        run_id = client.post("/agent/node/greet").headers["X-Run-Id"]
        assert client.get("/agent/openapi.json").json()["servers"] == [{"url": "/agent"}]
    assert node.stored_run(run_id).store is open_store("sqlite:///own.db")
    assert not (project.root / "runs.db").exists()


def test_a_folder_serves_each_files_exports_and_a_module_its_own(project):
    files = {"b.agency": 'export def name() { return "b" }\nexport def other() { return 1 }'}
    source = 'export { other as renamed } from "./b.agency"\nexport def name() { return "main" }'
    main = load(source, files)
    assert set(create_app(main).state.service.exports) == {"name", "renamed"}
    with on_a_thread(create_app(main.__file__.removesuffix("main.py"))) as client:
        assert client.call("/function/b.name")["value"] == "b"
        assert client.call("/function/renamed")["value"] == 1
    with pytest.raises(ValueError, match="nothing to serve"):
        create_app(load("node main() { return 1 }"))


def test_the_openapi_document_is_valid_and_true(serve):
    client = serve(api_key="k")
    client.headers["Authorization"] = "Bearer k"
    document = client.get("/openapi.json").json()
    validate(document)

    def fits(part, value):
        schema = part["content"]["application/json"]["schema"]
        return Draft202012Validator(document | schema).is_valid(value)

    tree = {"label": "a", "children": [{"label": "b", "children": []}]}
    for path, good, bad in [
        ("/function/checkout", {"order": ORDER}, {"order": ORDER | {"lines": [{}]}}),
        ("/function/grow", {"tree": tree}, {"tree": tree | {"children": [1]}}),
        ("/function/find", {"id": "7"}, {}),
        ("/node/pay", {"order": ORDER}, {"order": 1}),
        ("/runs", {"node": "add", "args": {"a": 1}}, {"node": "add", "args": {"a": "1"}}),
    ]:
        operation, reply = document["paths"][path]["post"], client.post(path, json=good)
        assert fits(operation["requestBody"], good) and not fits(operation["requestBody"], bad)
        assert fits(operation["responses"][str(reply.status_code)], reply.json())
    receipts = document["paths"]["/node/pay"]["post"]["responses"]["200"]
    assert not fits(receipts, {"success": True, "value": {"total": "1"}})


def test_a_failure_in_a_value_shows_only_what_its_author_wrote(project):
    source = """
        import { explode } from "./shop.py"
        def look(id: number, token: string): Result<number> {
          if (id == 1) { explode() }
          return failure("No order ${id}")
        }
        export node one(id: number) { return look(id, "hunter2") }
        export node several() {
          interrupt("Go on?")
          return [look(1, "hunter2"), look(2, "hunter2")]
        }
    """
    with on_a_thread(create_app(load(source, {"shop.py": SHOP}))) as client:
        crashed = client.post("/node/one", json={"id": 1})
        assert client.call("/node/one", id=2)["value"]["error"] == "No order 2"
        several = client.resume(client.call("/node/several"), APPROVE)
    assert (crashed.status_code, several.json()["value"][1]["error"]) == (500, "No order 2")
    assert "hunter2" not in crashed.text + several.text


def test_descriptions_may_name_variables_and_results_have_their_own_schema(project):
    source = '''
        import { User } from "./users.py"
        static const SHOP = "Acme"
        export def echo(user: User): User {
          """Echoes a user of ${SHOP}."""
          return user
        }
    '''
    users = """
        from pydantic import BaseModel, Field
        class User(BaseModel):
            user_id: int = Field(alias="userId")
    """
    with on_a_thread(create_app(load(source, {"users.py": users}))) as client:
        assert client.get("/list").json()["functions"][0]["description"] == "Echoes a user of Acme."
        document = client.get("/openapi.json").json()
        reply = client.call("/function/echo", user={"userId": 1})
    content = document["paths"]["/function/echo"]["post"]["responses"]["200"]["content"]
    Draft202012Validator(document | content["application/json"]["schema"]).validate(reply)
