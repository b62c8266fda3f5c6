import asyncio
import json
import random
from itertools import count
from types import SimpleNamespace

import pytest
from PIL import Image
from support import vendors
from support.model import KEY, Raw, Reply, Tokens, bash, call, refusal, use
from support.protocols import sse
from support.waiting import until

from dsh_core import ConfigError, Form, ModelError, ModelRecord, Usage, wire_body
from dsh_core.agent.arguments import Arguments
from dsh_core.agent.tools import TOOLS, Result, Tool
from dsh_core.llm import http
from dsh_tui.reports import request as shown

TEXTS = ["", " \n", "plain", '你好 "quoted" \\ \x00\x1b[0m', "long " * 400]


@pytest.fixture
async def harness(launch, model, home, monkeypatch):
    (home / "tui").mkdir(parents=True)
    (home / "tui/settings.yaml").write_text(vendors.settings(model.url))
    for name in vendors.KEY_NAMES:
        monkeypatch.setenv(name, KEY)
    return await launch()


@pytest.fixture
async def agent(harness, workspace):
    """It has a tool that returns an image."""
    opened = await harness.new_session(workspace)
    Image.new("RGB", (3000, 20), "red").save(workspace / "red.png")

    async def look(arguments, call):
        return Result("A picture.", images=[call.session.media.add((workspace / "red.png").read_bytes())])

    opened.ctx.register(TOOLS, "look", Tool("Look.", Arguments, look))
    return opened


def stream(*deltas, **last):
    chunks = [sse({"choices": [{"delta": delta}]}) for delta in deltas]
    return Raw(b"".join([b": OPENROUTER PROCESSING\n\n", *chunks, sse({"choices": [], **last}), b"data: [DONE]\n\n"]))


@pytest.mark.parametrize("name", vendors.MODELS)
async def test_a_task_with_reasoning_calls_and_images_completes(agent, model, workspace, name):
    agent.select(name)
    takes_images = agent.model.images
    model.will(Reply("Looking.", "I must look.", [use("look"), use("bash", command="echo hi")]))
    model.will(Reply("Red.", "It is red.", tokens=Tokens(1000, 600, 7)), "Again.")
    agent.send("What is it?", images=[await agent.attach(workspace / "red.png")] if takes_images else [])
    await agent.idle()
    assert (await agent.run("More")).kind == "completed"

    last, reply = model.requests[-1], agent.session.trajectory.records[-3]
    assert (last.results[1], last.raw.count(b"iVBORw0KGgo")) == ("hi\n", 2 * takes_images)
    assert takes_images or "left out" in last.results[0]
    assert last.extends(model.requests[-2])
    if "gemini" not in name:
        assert (reply.usage.input_tokens, reply.usage.cache_read_tokens, reply.usage.output_tokens) == (400, 600, 7)
    if name.startswith(("anthropic", "openai", "gemini")):
        assert b"signed:" in last.raw


def any_reply(dice):
    text, thought = dice.choice(TEXTS), dice.choice(TEXTS)
    odd = [("functions.bash:0", "bash", '{"command": "true"}'), ("x" * 90, "no such.tool", "{bro"), ("", "", "")]
    return dice.choice(
        [
            Reply(text + "Done.", thought),
            Reply(text, thought, [use("look"), *dice.sample(odd, 2)]),
            Reply(text, thought, [use("bash", command=r"printf '\0\xff'; seq 3000; exit 1")]),
            call("glob", pattern="*"),
            Reply(text, thought, [use("bash", command="true")], truncated=True),
            Reply(text, thought, end="drop"),
            Reply(text, thought, end="hang"),
            Reply(text, thought, [use("look"), use("bash", command="sleep 30"), use("look")]),
            Reply(text, thought),
            refusal(400, "prompt is too long"),
            refusal(400, "Content Exists Risk"),
        ]
    )


@pytest.mark.parametrize("seed", range(16))
async def test_nothing_that_happens_makes_a_later_request_invalid_for_any_provider(
    seed, agent, harness, model, monkeypatch
):
    dice, stuck = random.Random(seed), []

    def answer(request):
        reply = any_reply(dice)
        stuck.extend([reply] * ("hang" in repr(reply) or "sleep 30" in repr(reply)))
        return reply

    def is_stuck():
        running = (call.name for call in agent.session.trajectory.calls.values() if call.end is None)
        return stuck and (stuck[-1].end == "hang" or "bash" in running)

    model.otherwise = answer
    for _ in range(14):
        agent.select(dice.choice(vendors.MODELS), dice.choice(["off", "low", "high", "max"]))
        agent.send(dice.choice(TEXTS[2:]))
        if dice.random() < 0.3:  # in the middle of the turn
            seen = len(model.requests)
            await until(lambda seen=seen: len(model.requests) > seen)
            agent.select(dice.choice(vendors.MODELS))
            agent.send("And this.", steer=True)
        await until(lambda: not agent.busy or is_stuck())
        await agent.stop()
        agent.inbox.withdraw()
        stuck.clear()
        if dice.random() < 0.1:
            await agent.command("compact")

    assert not model.rejections and len(model.requests) >= 14
    records = harness.store.view(agent.session.id).trajectory.records
    rebuilt = {wire_body(request) for r in records if isinstance(r, ModelRecord) for request in r.requests}
    assert {request.raw for request in model.requests} <= rebuilt
    monkeypatch.setattr(shown, "OPENING", 9)
    for request in (request for r in records if isinstance(r, ModelRecord) for request in r.requests):
        start = [*map(str, shown.opening(request)[1:-1])]
        assert start == [*map(str, shown.whole(request)[1 : len(start) + 1])]


async def test_anthropic_gets_cache_marks_and_its_blocks_back_in_order(agent, model):
    def block(index, kind, **fields):
        return sse({"type": "content_block_start", "index": index, "content_block": {"type": kind, **fields}})

    signed = vendors.signature("claude-sonnet-5-6", "second")
    blocks = [block(0, "redacted_thinking", data="opaque"), block(1, "tool_use", id="t", name="look", input={})]
    blocks += [block(2, "thinking", thinking="second", signature=signed), block(3, "text", text="Wait.")]
    model.will(Raw(b"".join([*blocks, sse({"type": "message_stop"})])), "Done.")
    agent.select("anthropic/claude-sonnet-5-6")
    await agent.run("go")

    body = model.requests[-1].body
    assert [sent["type"] for sent in body["messages"][1]["content"]] == [
        "redacted_thinking",
        "tool_use",
        "thinking",
        "text",
    ]
    marked = ["cache_control" in part[-1] for part in (body["system"], *(m["content"] for m in body["messages"]))]
    assert marked == [True, True, False, True]
    assert body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}


@pytest.mark.parametrize(
    ("deltas", "sent_back"),
    [
        ([{"reasoning": "Hm.", "reasoning_text": "Hm."}, {"content": "Yes."}], {"reasoning": "Hm."}),
        ([{"reasoning_content": "Hm."}, {"content": "Yes."}], {"reasoning_content": "Hm."}),
        ([{"content": part} for part in ("\n<th", "ink>H", "m.</th", "ink>\n\nY", "es.")], {}),
        (
            [
                {"reasoning": "H", "reasoning_details": [{"type": "reasoning.text", "text": "H", "index": 0}]},
                {"reasoning": "m.", "reasoning_details": [{"type": "reasoning.text", "text": "m.", "index": 0}]},
                {"content": "Yes.", "reasoning_details": [{"type": "reasoning.text", "signature": "s", "index": 0}]},
            ],
            {"reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "index": 0, "signature": "s"}]},
        ),
    ],
    ids=["ollama and vllm", "llama.cpp", "lm studio", "openrouter"],
)
async def test_reasoning_is_read_and_sent_back_under_each_servers_name(agent, model, deltas, sent_back):
    agent.select("llama.cpp/local")
    model.will(stream(*deltas), "Again.")
    await agent.run("one")
    assert str(agent.session.trajectory.records[-1].reasoning) == "Hm."
    await agent.run("two")
    assert model.requests[-1].body["messages"][2] == {"role": "assistant", "content": "Yes.", **sent_back}


async def test_usage_is_taken_from_a_choice_too(agent, model):
    model.will(
        stream({"content": "a"}, choices=[{"usage": {"prompt_tokens": 9, "completion_tokens": 1, "cached_tokens": 4}}])
    )
    await agent.run("one")
    assert (agent.session.stats.input_tokens, agent.session.stats.cache_read_tokens) == (9, 4)


async def test_anthropics_thinking_is_counted(agent, model):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}
    text = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Yes."}}
    end = {"type": "message_delta", "usage": {"output_tokens": 7, "output_tokens_details": {"thinking_tokens": 5}}}
    model.will(Raw(b"".join(map(sse, (start, text, end, {"type": "message_stop"})))))
    agent.select("anthropic/claude-sonnet-5-6")
    await agent.run("go")
    assert agent.session.trajectory.records[-1].usage == Usage(9, 7, reasoning_tokens=5)


def failed(code):
    return Raw(sse({"type": "response.failed", "response": {"error": {"code": code}}}))


def ended(reason):
    return Raw(sse({"choices": [{"delta": {"content": "Half of"}, "finish_reason": reason}]}))


@pytest.mark.parametrize(
    ("reason", "kind"),
    [("eos", "completed"), ("model_length", "max-tokens"), ("model_context_window_exceeded", "max-tokens")],
)
async def test_a_reply_that_was_cut_off_is_never_taken_as_whole(agent, model, reason, kind):
    agent.select("llama.cpp/local")
    model.otherwise = ended(reason)
    assert (await agent.run("go")).kind == kind


@pytest.mark.parametrize(
    ("name", "answer", "code", "tries"),
    [
        ("llama.cpp/local", refusal(500, "Jinja Exception: Conversation roles must alternate"), "INVALID_REQUEST", 1),
        ("llama.cpp/local", refusal(500, "tools param requires --jinja flag"), "INVALID_REQUEST", 1),
        ("llama.cpp/local", Raw(b'data: {"error": "Model unloaded."}\n\n'), "SERVER", 6),
        ("llama.cpp/local", stream({"content": "a"}, error={"code": 402, "message": "No credit"}), "QUOTA", 1),
        ("gemini/x", Raw(b'[{"error": {"message": "Bad", "reason": "API_KEY_INVALID"}}]', 400), "AUTH", 1),
        ("openai/x", Raw(b'{"error": {"code": "insufficient_quota"}}', 429), "QUOTA", 1),
        ("openai/x", failed("server_error"), "SERVER", 6),
        ("openai/x", failed("image_parse_error"), "INVALID_REQUEST", 1),
        ("openai/x", failed("bio_policy"), "INVALID_REQUEST", 1),
        ("llama.cpp/local", ended("sensitive"), "CONTENT_FILTER", 1),
        ("llama.cpp/local", ended("network_error"), "SERVER", 6),
        ("llama.cpp/local", ended("abort"), "SERVER", 6),
        ("llama.cpp/local", ended("insufficient_system_resource"), "SERVER", 6),
        ("gemini/x", ended("function_call_filter: MALFORMED_FUNCTION_CALL"), "SERVER", 6),
        ("anthropic/x", Raw(sse({"type": "error", "error": {"type": "overloaded_error"}})), "SERVER", 6),
        ("anthropic/x", refusal(529), "SERVER", 6),
        ("deepseek/x", Reply('<｜DSML｜function_calls>\n<｜DSML｜invoke name="bash">'), "LEAKED_CALL", 6),
    ],
)
async def test_each_servers_errors_are_understood(agent, model, name, answer, code, tries):
    agent.select(name)
    model.otherwise = answer
    assert ((await agent.run("go")).error.code, len(model.requests)) == (code, tries)


async def test_call_markup_that_is_only_quoted_is_an_answer(agent, model):
    model.will("It looks like `<｜DSML｜invoke>`:\n```\n<｜DSML｜function_calls>\n```")
    assert (await agent.run("go")).kind == "completed"


async def test_a_result_that_the_provider_refuses_can_be_withheld(agent, model):
    model.will(bash("echo forbidden-$((1 + 1))"))
    model.otherwise = lambda request: refusal(400, "Content Exists Risk") if "forbidden-2" in request.text else "On."
    error = (await agent.run("go")).error
    assert ("Content Exists Risk" in error.message, "/withhold" in error.message, len(model.requests)) == (
        True,
        True,
        2,
    )
    await agent.command("withhold")
    await agent.idle()
    assert (agent.ending.kind, len(model.requests)) == ("completed", 3)


@pytest.mark.parametrize(
    ("name", "path", "page", "window"),
    [
        ("llama.cpp", "/props", {"default_generation_settings": {"n_ctx": 16384}}, 16384),
        ("vllm", "/v1/models", {"data": [{"id": "m", "max_model_len": 20000}]}, 20000),
        (
            "lmstudio",
            "/api/v0/models",
            {"data": [{"id": "m", "max_context_length": 99999, "loaded_context_length": 24000}]},
            24000,
        ),
        ("ollama", "/api/ps", {"models": [{"name": "m", "context_length": 32768}]}, 32768),
    ],
)
async def test_a_local_server_is_asked_for_its_window(harness, agent, model, name, path, page, window):
    model.pages[path], model.key = page, None
    await harness.change_settings(lambda: harness.providers.save(Form(name, f"{model.url}/v1", models=("m",))))
    agent.select(f"{name}/m")
    model.will("Hi.")
    await agent.run("go")
    assert model.requests[0].body["max_tokens"] == window // 4


async def test_fetched_models_are_offered_with_their_limits_after_a_restart(harness, launch, model, workspace):
    listed = {"id": "a/b", "context_length": 50_000, "architecture": {"input_modalities": ["text", "image"]}}
    model.pages["/v1/models"] = {"data": [listed]}
    await harness.providers.unsaved(form := Form("mine", f"{model.url}/v1", key=KEY)).fetch_models()
    harness.providers.save(form)
    (agent := await (await launch()).new_session(workspace)).select("a/b")
    assert (agent.selection.provider, agent.model.window, agent.model.images) == ("mine", 50_000, True)


async def test_the_test_explains_a_failure_and_saves_nothing(harness, model, home):
    for form, words in (
        (Form("mine", f"{model.url}/v1", models=("m",), key="sk-wrong-0123456789"), "Check the API key"),
        (Form("mine", f"{model.url}/wrong", models=("m",), key=KEY), "often ends in /v1"),
    ):
        with pytest.raises(ModelError, match=words) as caught:
            await harness.providers.test(form)
        assert form.key not in str(caught.value)
    model.will("OK")
    assert (await harness.providers.test(Form("mine", f"{model.url}/v1", models=("m",), key=KEY))).reply == "OK"
    assert not (home / ".credentials.yaml").exists()


async def test_a_key_goes_only_to_its_own_provider(harness, agent, model, workspace, monkeypatch):
    with pytest.raises(ConfigError, match="would be sent the key of deepseek-official"):
        harness.providers.unsaved(Form("deepseek", model.url, models=("m",)))
    await harness.change_settings(lambda: harness.providers.save(Form("keyless", f"{model.url}/v1", models=("m",))))
    (workspace / ".env").write_text(f"KEYLESS_API_KEY={KEY}\nDEEPSEEK_BASE_URL=http://127.0.0.1:9\n")
    monkeypatch.chdir(workspace)
    agent.select("keyless/m")
    model.key = None
    model.will("Hi.", Raw(b"", 307, {"Location": f"{model.url}/v1/chat/completions"}))
    await agent.run("one")
    agent.select("deepseek-flash")
    assert (await agent.run("two")).error.code == "HTTP_307"
    assert [KEY in json.dumps(request.headers) for request in model.requests] == [False, True]


async def test_what_is_not_an_image_is_refused_before_it_can_spoil_the_session(agent, workspace):
    (workspace / "cut.png").write_bytes((workspace / "red.png").read_bytes()[:70])
    with pytest.raises(ConfigError, match="not a whole"):
        await agent.attach(workspace / "cut.png")
    assert (await agent.attach(workspace / "red.png")).width == 1568
    agent.select("deepseek-v4-pro")
    with pytest.raises(ConfigError, match="takes no images"):
        await agent.attach(workspace / "red.png")


async def test_a_reply_that_we_are_behind_is_read_without_naps(agent, model, monkeypatch):
    naps = []

    async def nap(seconds):
        naps.append(seconds)

    monkeypatch.setattr(http, "asyncio", SimpleNamespace(sleep=nap, timeout=asyncio.timeout))
    monkeypatch.setattr(http, "time", SimpleNamespace(monotonic=count().__next__))  # every chunk takes a second
    words = random.Random(1).randbytes(1_000_000).hex(" ", 4)
    model.will(stream(*({"content": words[start : start + 100]} for start in range(0, len(words), 100))))
    assert (await agent.run("go")).kind == "completed"
    assert len(naps) < 15  # of some 50 chunks; one that the socket cut short may nap
