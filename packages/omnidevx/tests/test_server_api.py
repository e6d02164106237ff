"""The HTTP API of one real `serve` process."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import jsonschema
import pytest
from cli_world import World
from model_server import Fail, ModelServer, Say
from served import TOKEN, events_of, serving
from store_fixtures import texts

from omnidevx.server.gate import BODY_LIMIT
from omnidevx_store import Engine, user_message


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def home(tmp_path_factory, model):
    world = World(tmp_path_factory.mktemp("served"))
    world.environ.update(model.environ, OMNIDEVX_TOKEN=TOKEN)
    return world


@pytest.fixture(scope="module")
def client(home):
    with serving(home) as opened:
        yield opened


@pytest.fixture
def engine(home):
    with Engine(home=home.home, environ=home.environ) as opened:
        yield opened


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


def refusal(response):
    return response.status_code, response.json()["code"]


def test_every_operation_works_and_answers_as_the_document_says(client, document, engine):
    ids, called = {}, set()

    def call(method, path, body=None, **query):
        response = client.request(method, path.format(**ids), json=body, params=query)
        described = document["paths"][path][method]["responses"][str(response.status_code)]
        called.add((method, path))
        if response.status_code == 204:
            return None
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(response.json(), {**schema, "components": document["components"]})
        return response.json()

    one, snapshot = "/api/sessions/{sessionId}", "/api/sessions/{sessionId}/snapshots/{snapshotId}"
    calls = [{"id": "1", "name": "ls", "arguments": {"path": "."}}]
    opening = {"role": "assistant", "content": "one", "toolCalls": calls, "reasoning": "Hm"}
    assert call("get", "/api/health") == {"status": "ok"}
    ids["sessionId"] = call("post", "/api/sessions", {"messages": [opening], "effort": "low"})["id"]
    second = call("post", f"{one}/messages", {"content": "two"})
    reply = call("post", "/api/chat", {"input": "three", **ids})
    session = call("patch", one, {"title": "Renamed"})
    assert call("get", one) == session == engine.get_session(ids["sessionId"]).to_json()
    assert call("get", "/api/sessions", size=1)["sessions"] == [session]
    assert call("get", f"{one}/messages")["messages"][0]["toolCalls"] == calls
    assert call("get", f"{one}/messages", start=2, limit=1) == {"messages": [second], "next": 3}
    assert call("post", f"{one}/fork", {"messageId": 1})["messageCount"] == 1
    saved = call("post", f"{one}/revert", {"messageId": second["id"]})["snapshot"]
    ids["snapshotId"] = saved["id"]
    assert call("get", f"{one}/snapshots")["snapshots"] == [saved]
    assert call("get", f"{snapshot}/messages") == {"messages": reply["messages"]}
    assert call("post", f"{snapshot}/restore")["session"]["messageCount"] == 4
    call("delete", one)
    assert refusal(client.get(one.format(**ids))) == (404, "no_session")
    assert called == {(method, path) for path, item in document["paths"].items() for method in item}


@pytest.mark.parametrize(
    "credentials", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}", b"Bearer \xe9"]
)
def test_every_route_but_health_needs_the_token(client, document, credentials):
    for path, item in document["paths"].items():
        for method in item:
            status = client.request(
                method, path, headers={"Authorization": credentials}
            ).status_code
            assert status == (200 if path == "/api/health" else 401)


@pytest.mark.parametrize("method", ["GET", "OPTIONS"])
@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://127.0.0.1:1"])
def test_no_other_origin_is_allowed(client, method, origin):
    response = client.request(method, "/api/sessions", headers={"Origin": origin})
    assert refusal(response) == (403, "forbidden_origin")
    assert not [name for name in response.headers if name.startswith("access-control")]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_over_the_limit_is_refused(client, is_chunked):
    body = b'{"title": "' + b"x" * BODY_LIMIT + b'"}'
    headers = {"Content-Type": "application/json"}
    response = client.post(
        "/api/sessions", content=iter([body]) if is_chunked else body, headers=headers
    )
    assert (refusal(response), "8 MiB" in response.text) == ((413, "too_large"), True)


@pytest.mark.parametrize(
    ("request_line", "body", "expected"),
    [
        ("GET /api/sessions?size=201", None, (422, "invalid")),
        ("GET /api/sessions/ID/messages?limit=1001", None, (422, "invalid")),
        ("GET /api/sessions/%00", None, (404, "no_session")),
        ("GET /api/nothing", None, (404, "no_route")),
        ("PATCH /api/sessions/ID", '{"title": " "}', (422, "empty_title")),
        ("POST /api/sessions", "{broken", (422, "invalid")),
        ("POST /api/sessions", '{"provider": "opnai"}', (422, "invalid")),
        ("POST /api/sessions", r'{"\ud83d": 1}', (422, "invalid")),
        ("POST /api/sessions", "[" * 1_000_000, (400, "invalid")),
        (
            "POST /api/sessions/ID/messages",
            '{"content": "x", "createdAt": "May"}',
            (422, "invalid"),
        ),
        ("POST /api/sessions/ID/revert", '{"messageId": 5}', (404, "no_message")),
        ("POST /api/sessions/ID/revert", '{"messageId": false}', (422, "invalid")),
        ("POST /api/sessions/ID/snapshots/nope/restore", None, (404, "no_snapshot")),
        ("POST /api/chat", '{"input": "x", "baseUrl": "http://127.0.0.1:1"}', (422, "invalid")),
        (
            "POST /api/chat",
            '{"input": "x", "sessionId": "no", "stream": true}',
            (404, "no_session"),
        ),
        ("POST /api/chat", '{"input": " "}', (422, "invalid")),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_a_code_and_changes_nothing(
    client, engine, request_line, body, expected
):
    session = engine.create_session(messages=[user_message("one")])
    method, path = request_line.replace("ID", session.id).split()
    headers = {"Content-Type": "application/json"}
    assert refusal(client.request(method, path, content=body, headers=headers)) == expected
    assert engine.list_sessions(size=1)[0] == [session]


def test_a_form_is_told_to_be_json(client):
    assert "application/json" in client.post("/api/chat", data={"input": "Hi"}).json()["error"]


def test_a_stream_has_every_event_in_order(client, engine, model):
    model.script(Say("line\n\nbreak\u2028end", reasoning="Hm"))
    accept = {"Accept": "text/event-stream"}
    with client.stream("POST", "/api/chat", json={"input": "Hi"}, headers=accept) as response:
        events = list(events_of(response))

    assert [name for name, _ in events] == ["start", "reasoning", *["text"] * 3, "message", "done"]
    streamed = "".join(data["text"] for name, data in events if name == "text")
    stored = texts(engine.session_messages(events[0][1]["sessionId"]))
    assert streamed == events[-1][1]["content"] == stored[1] == "line\n\nbreak\u2028end"


def test_a_chat_can_go_unrecorded(client, engine):
    before = engine.list_sessions()
    reply = client.post("/api/chat", json={"input": "Hi", "record": False}).json()
    assert (reply["content"], "sessionId" in reply) == ("echo: Hi", False)
    assert engine.list_sessions() == before


def test_a_failed_chat_says_where_its_input_is(client, engine, model):
    model.script(Fail(400, "prompt is too long"), Say("a b", cut_after=1))
    whole = client.post("/api/chat", json={"input": "Kept"})
    with client.stream("POST", "/api/chat", json={"input": "Kept", "stream": True}) as response:
        name, error = list(events_of(response))[-1]

    assert (refusal(whole), name, error["code"]) == (
        (422, "context_too_long"),
        "error",
        "chat_failed",
    )
    for body in (whole.json(), error):
        assert texts(engine.session_messages(body["sessionId"])) == ["Kept"]


def test_a_second_chat_is_refused_until_the_first_client_leaves(client, engine, model):
    session = engine.create_session()
    prompt = {"input": "Hi", "sessionId": session.id}
    model.script(Say("first second", hold=threading.Event()))
    with client.stream("POST", "/api/chat", json={**prompt, "stream": True}) as response:
        events = events_of(response)
        assert [next(events)[0], next(events)[0]] == ["start", "text"]
        assert refusal(client.post("/api/chat", json=prompt)) == (409, "session_busy")

    while client.post("/api/chat", json=prompt).status_code == httpx2.codes.CONFLICT:
        time.sleep(0.02)
    assert texts(engine.session_messages(session.id)) == ["Hi", "first ", "Hi", "echo: Hi"]


def test_sixty_four_streams_at_once_lose_no_text(client, engine, model, monkeypatch):
    everyone = threading.Barrier(64)

    def story(prompt):
        return " ".join(f"{prompt}·{word}" for word in range(50))

    def listen(prompt):
        with client.stream("POST", "/api/chat", json={"input": prompt, "stream": True}) as response:
            events = list(events_of(response))
        streamed = "".join(data["text"] for name, data in events if name == "text")
        return streamed, texts(engine.session_messages(events[0][1]["sessionId"]))

    monkeypatch.setattr(model, "respond", lambda prompt: Say(story(prompt), hold=everyone))
    prompts = [str(number) for number in range(64)]
    with ThreadPoolExecutor(64) as threads:
        assert list(threads.map(listen, prompts)) == [(story(p), [p, story(p)]) for p in prompts]
