"""What particular models, gateways and compatible servers send and demand."""

import asyncio
import threading
from contextlib import aclosing
from itertools import takewhile

import pytest
from model_server import Events, Fail, ModelServer, Say
from model_wire import messages_events
from store_fixtures import texts

from omnidevx_store import PROVIDERS, ProviderError, Usage


@pytest.fixture
def location():
    return ":memory:"


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def ping() -> str:
    return "pong"


def test_anthropics_key_does_not_follow_a_redirect(engine, model):
    with ModelServer() as other:
        model.script(Fail(307, headers={"Location": f"{other.url}/v1/messages"}))
        with pytest.raises(ProviderError, match=r"answered 307.*set ANTHROPIC_BASE_URL"):
            engine.chat("Hi", provider="anthropic")
        assert other.requests == []


def test_a_model_that_refuses_max_tokens_gets_its_newer_name(engine, model):
    refusal = Fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    model.script(refusal, Say(calls=[("ping", {})]), "Done")
    assert engine.chat("Hi", provider="openai", max_tokens=50, tools=[ping]).content == "Done"
    limits = [(r.get("max_tokens"), r.get("max_completion_tokens")) for r in model.requests]
    assert limits == [(50, None), (None, 50), (None, 50)]


def test_a_model_that_cannot_disable_thinking_gets_the_form_that_it_names(engine, model):
    model.script(Fail(400, 'Use "between_tools" in place of "disabled".'), "Done")
    assert engine.chat("Hi", provider="anthropic", effort="none").content == "Done"
    assert [r["thinking"]["type"] for r in model.requests] == ["disabled", "between_tools"]


def test_a_newer_name_is_tried_only_once(engine, model):
    model.script(*[Fail(400, "max_completion_tokens is too large")] * 3)
    with pytest.raises(ProviderError, match="too large"):
        engine.chat("Hi", provider="openai", max_tokens=50)
    assert len(model.requests) == 2


def test_geminis_signature_goes_back_on_the_call_that_had_it(engine, model):
    function, signature = (
        {"name": "ping", "arguments": "{}"},
        {"google": {"thought_signature": "s"}},
    )
    calls = [{"id": "a", "function": function, "extra_content": signature}]
    calls.append({"id": "b", "function": function})
    model.script(Events([chunk("stop", tool_calls=calls)]), "Done")
    engine.chat("Hi", provider="openai", tools=[ping])
    sent = model.requests[1]["messages"][1]["tool_calls"]
    assert [(c["id"], c.get("extra_content")) for c in sent] == [("a", signature), ("b", None)]


@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        ("openai", chunk("error", content="Half")),
        ("openai", chunk("abort", content="Half")),
        ("openai", chunk("insufficient_system_resource", content="Half")),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}),
    ],
)
def test_a_reply_that_the_server_broke_off_is_not_taken_for_whole(engine, model, provider, ending):
    model.script(Events([ending]))
    with pytest.raises(ProviderError, match="stopped before its end") as caught:
        engine.chat("Hi", provider=provider)
    assert texts(engine.session_messages(caught.value.session_id)) == ["Hi"]


@pytest.mark.parametrize(
    ("provider", "events", "finish"),
    [
        ("openai", [chunk(refusal="No"), chunk("stop")], "refusal"),
        ("openai", [chunk("model_length", content="No")], "length"),
        *(
            (
                "openai-responses",
                [{"type": delta, "delta": "No"}, {"type": end, "response": {}}],
                why,
            )
            for delta, end, why in [
                ("response.refusal.delta", "response.completed", "refusal"),
                ("response.output_text.delta", "response.incomplete", "length"),
            ]
        ),
    ],
)
def test_a_reply_says_why_it_ended(engine, model, provider, events, finish):
    model.script(Events(events))
    reply = engine.chat("Hi", provider=provider)
    assert (reply.content, reply.finish) == ("No", finish)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    "failure",
    [
        Fail(429, "You exceeded your current quota", code="insufficient_quota"),
        Fail(400, "Your credit balance is too low"),
        Fail(402),
    ],
)
def test_an_empty_account_is_not_told_to_wait(engine, model, provider, failure):
    model.script(*[failure] * 3)
    with pytest.raises(ProviderError, match="check the account's credit"):
        engine.chat("Hi", provider=provider)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_half_an_emoji_in_the_instructions_is_mended(engine, model, provider):
    engine.chat("Hi", provider=provider, system="a\ud83d")
    assert "a\ufffd" in str(model.requests[0])


def phases(request):
    return [(i["content"], i.get("phase")) for i in request["input"] if i["type"] == "message"]


def test_earlier_replies_go_back_to_responses_with_their_phase(engine, model):
    model.script(Say("Checking", calls=[("ping", {})]), "Done")
    session_id = engine.chat("Hi", provider="openai-responses", tools=[ping]).session_id
    engine.chat("More", session_id=session_id)
    assert phases(model.requests[2]) == [
        ("Hi", None),
        ("Checking", "commentary"),
        ("Done", "final_answer"),
        ("More", None),
    ]


def test_a_server_that_knows_no_phase_is_asked_again_without(engine, model):
    model.script("Hello", Fail(400, "Unknown parameter: 'input[1].phase'."), "Done")
    session_id = engine.chat("Hi", provider="openai-responses").session_id
    assert engine.chat("More", session_id=session_id).content == "Done"
    assert phases(model.requests[2]) == [("Hi", None), ("Hello", None), ("More", None)]


def test_commentary_and_an_answer_in_one_response_are_separate_paragraphs(engine, model):
    def message(text, phase):
        item = {"type": "message", "role": "assistant", "content": [], "phase": phase}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "delta": text}
        yield {"type": "response.output_item.done", "item": item}

    end = {"type": "response.completed", "response": {}}
    model.script(
        Events([*message("Let me see.", "commentary"), *message("4", "final_answer"), end])
    )
    assert engine.chat("2+2?", provider="openai-responses").content == "Let me see.\n\n4"


FAILED = {"error": {"message": "Overloaded"}, "usage": {"input_tokens": 7, "output_tokens": 2}}
ABORTED = {**chunk("abort"), "usage": {"prompt_tokens": 7, "completion_tokens": 2}}


@pytest.mark.parametrize(
    ("provider", "failure", "spent"),
    [
        ("anthropic", Say("one two", error_after=1), Usage(7, 1, 3)),
        ("openai", Events([ABORTED]), Usage(7, 2)),
        (
            "openai-responses",
            Events([{"type": "response.failed", "response": FAILED}]),
            Usage(7, 2),
        ),
    ],
)
def test_the_tokens_that_a_failed_step_reported_are_counted(
    engine, model, provider, failure, spent
):
    model.script(Say(calls=[("ping", {})]), failure)
    with pytest.raises(ProviderError) as caught:
        engine.chat("Hi", provider=provider, tools=[ping])
    assert engine.get_session(caught.value.session_id).usage == Usage(7, 5, 3) + spent


def test_the_tokens_of_a_step_cancelled_before_any_text_are_counted(engine, model):
    cancelled = threading.Event()

    def thinking_for_ever():
        events = messages_events(Say(reasoning="hmm"), 1)
        yield from takewhile(lambda event: event["type"] != "message_delta", events)
        cancelled.wait()

    model.script(Events(thinking_for_ever()))

    async def cancel_while_reasoning():
        async with aclosing(engine.astream_chat("Hi", provider="anthropic")) as events:
            started = await anext(events)
            await anext(events)
        return started.session_id

    session_id = asyncio.run(cancel_while_reasoning())
    cancelled.set()
    assert engine.get_session(session_id).usage == Usage(7, 1, 3)
