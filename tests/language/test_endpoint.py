"""Prompted models and pairs, through a server on loopback."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

import drivegaze
from drivegaze import InputError
from drivegaze.captioner import Question

KEY = "sk-not-for-the-record"


def completion(text, reason="stop", **more):
    message = {"role": "assistant", "content": text} | more
    return 200, json.dumps({"choices": [{"message": message, "finish_reason": reason}]})


def complaint(message, code=None):
    return 400, json.dumps({"error": {"message": message, "type": "invalid_request_error", "code": code}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(body)
        self.server.seen = self.path, self.headers["Authorization"]
        status, text = self.server.reply(body)
        self.send_response(status)
        self.send_header("Location", f"{self.server.address}/elsewhere")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.address = [], f"http://127.0.0.1:{running.server_port}/v1"
        running.reply = lambda body: completion("Region 1: The road ahead")
        running.handle_error = lambda *arguments: None  # a client that gave up
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def picture_in(message):
    address = message["content"][0]["image_url"]["url"]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), int)


def run(cli, server, more=""):
    return cli(f"run {more} -d demo --option endpoint={server.address} --json")


def test_a_frame_and_its_question_are_sent_and_the_key_is_never_stored(cli, server, tmp_path):
    [result] = run(cli, server, "qwen-vl --limit 1 --option backbone=my/served").json
    [request], demo = server.asked, drivegaze.open_dataset("demo")
    assert server.seen == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (request["model"], request["temperature"]) == ("my/served", 0)
    [message] = request["messages"]
    assert message["content"][1] == {"type": "text", "text": demo.frames["question"][0]}
    assert np.abs(picture_in(message) - demo.pictures("test-01").fetch(0)()).mean() < 3
    assert result["model"] == "qwen-vl-on-served"
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def test_answers_keep_their_order_and_concurrency_is_bounded(server):
    meeting, lock, open_now, counts = threading.Barrier(3, timeout=30), threading.Lock(), [], []

    def reply(body):
        with lock:
            open_now.append(1)
            counts.append(len(open_now))
        meeting.wait()
        with lock:
            open_now.pop()
        return completion(body["messages"][0]["content"])

    server.reply = reply
    model = drivegaze.load_model("llava", endpoint=server.address, concurrency=3)
    texts = [f"question {number}" for number in range(12)]
    assert list(model.answer([Question([], text) for text in texts])) == texts
    assert max(counts) == 3


def test_a_busy_server_is_asked_again(server):
    replies = iter([(429, "slow down"), completion("at last")])
    server.reply = lambda body: next(replies)
    model = drivegaze.load_model("llava", endpoint=server.address)
    assert list(model.answer([Question([], "Why?")])) == ["at last"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, "slow down"), "answered 429 2 times (slow down). Wait, or lower the option concurrency"),
        ((401, f"bad key {KEY}"), "answered 401 (bad key ...). Put its key in the environment variable"),
        ((307, ""), "answered 307"),
        ((200, "<html>Sign in</html>"), "gave no chat completion, or a failed one (<html>Sign in</html>)"),
        ((200, '{"choices": []}'), "gave no chat completion"),
        (completion("The road", "abort"), "gave no chat completion, or a failed one"),
        (complaint("'max_tokens' or 'max_completion_tokens' is too large"), "answered 400"),
        ((200, "[" * 100_000), "gave no chat completion"),
        ((200, " " * 2_000_000), "answered with over 1,048,576 bytes"),
        (None, "timed out after 0.05 s"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_failing_endpoint_is_reported_with_its_cause(reply, message, server):
    over = threading.Event()
    server.reply = lambda body: reply or over.wait()
    model = drivegaze.load_model("llava", endpoint=server.address, retries=1, timeout=30 if reply else 0.05)
    with pytest.raises(InputError) as error:
        list(model.answer([Question([], "Why?")]))
    over.set()
    assert f"The endpoint {message}" in str(error.value)
    assert server.seen[0] == "/v1/chat/completions"


@pytest.mark.parametrize(
    "address", ["localhost:8000", "ftp://127.0.0.1/v1", "http://me:secret@127.0.0.1/v1", "http://[secret]/v1"]
)
def test_an_address_is_checked_and_not_repeated(address):
    with pytest.raises(InputError, match="takes an address such as") as error:
        drivegaze.load_model("llava", endpoint=address)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("reply", "text", "flags"),
    [
        (completion("The road"), "The road", ()),
        (completion("The road", None), "The road", ()),
        (completion("<think>Hm.</think>\nThe road"), "The road", ()),
        (completion([{"type": "thinking"}, {"type": "text", "text": "The road"}]), "The road", ()),
        (completion("The ro", "length"), "The ro", ("cut off",)),
        (completion(None, "length", reasoning="Hm"), "", ("cut off",)),
        (completion(None, refusal="I cannot help with that."), "", ("refused",)),
        (completion(None), "", ("refused",)),
        (completion("The ro", "content_filter"), "", ("refused",)),
        (complaint("The prompt was filtered.", "content_filter"), "", ("refused",)),
    ],
)
def test_an_answer_is_flagged_by_how_it_ended(reply, text, flags, server):
    server.reply = lambda body: reply
    [answer] = drivegaze.load_model("llava", endpoint=server.address).answer([Question([], "Why?")])
    assert (answer, answer.flags, len(server.asked)) == (text, flags, 1)


GREEDY = {"temperature": 0, "max_tokens": 256}
STANDARD = GREEDY | {"top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
VLLM = STANDARD | {"repetition_penalty": 1, "top_k": -1, "min_p": 0}


@pytest.mark.parametrize(
    ("taken", "refusal", "flags"),
    [
        (VLLM, None, ()),
        (STANDARD, lambda unknown, body: complaint(f"Unrecognized request argument: {unknown[0]}"), ()),
        (STANDARD, lambda unknown, body: (422, f"Unexpected fields in the request: {unknown}"), ()),
        (STANDARD, lambda unknown, body: (422, json.dumps({"input": body})), ()),
        (GREEDY, lambda unknown, body: complaint("Extra inputs are not permitted"), ()),
        (
            {"max_completion_tokens": 256},
            lambda unknown, body: complaint(f"Unsupported parameter: '{unknown[-1]}'"),
            ("sampled",),
        ),
    ],
)
def test_every_setting_of_greedy_decoding_is_sent_that_the_server_takes(taken, refusal, flags, server):
    def reply(body):
        unknown = sorted(body.keys() - {"model", "messages", *taken})
        return refusal(unknown, body) if unknown else completion("The road")

    server.reply, model = reply, drivegaze.load_model("llava", endpoint=server.address)
    for _ in range(2):
        server.asked.clear()
        assert [answer.flags for answer in model.answer([Question([], "Why?")])] == [flags]
    [request] = server.asked  # the second time, nothing is tried in vain
    assert {key: request[key] for key in request.keys() - {"model", "messages"}} == taken


def test_refusals_and_cut_off_answers_are_counted_across_a_restart(cli, server):
    refused, cut_off = completion(None, refusal="No."), completion("The road", "length")
    replies = iter([refused, cut_off, refused, completion("The road ahead"), (500, "")])
    server.reply = lambda body: next(replies, (500, ""))
    command = "llava --limit 6 --option concurrency=1 --option retries=0"
    assert run(cli, server, command).status == 2
    server.reply = lambda body: cut_off
    done = run(cli, server, command)
    assert done.json[0]["flags"] == {"cut off": 3, "refused": 2}
    assert "refused on 2 of 6 frames" in done.err
    scores = drivegaze.Result.load(done.json[0]["path"]).scores["rouge_l"]
    assert scores[0] == scores[2] == 0 < scores[1]


@pytest.mark.parametrize("model", ["llava", "center+llava"])
def test_no_file_or_message_holds_the_key_or_the_address(model, cli, server, tmp_path):
    host = f"127.0.0.1:{server.server_port}"
    command = f"run {model} -d demo --limit 1 --option endpoint=http://{host}/tenant-42/v1?code=in%2Bquery"
    server.reply = lambda body: (404, f"{host}{server.seen[0]} in+query {server.seen[1]}")
    done = [cli(command), cli(f"{command} --option key_variable={KEY}")]
    server.reply = lambda body: (401, "")
    done += [cli(f"{command} --option key_variable={KEY}")]
    server.reply = lambda body: completion("The road ahead")
    done += [cli(f"{command} --option key_variable={KEY} --save kept"), cli("leaderboard")]
    assert [each.status for each in done] == [2, 2, 2, 0, 0]
    written = [file.read_bytes() for name in ("results", "kept") for file in tmp_path.glob(f"{name}/**/*.*")]
    for secret in (KEY, host, "tenant-42", "in%2Bquery", "in+query"):
        assert not any(secret in each.out + each.err for each in done)
        assert not any(secret.encode() in content for content in written)


def test_a_rerun_goes_on_from_the_answers_so_far(cli, server):
    command = "llava --limit 9 --option concurrency=1 --option retries=0"
    server.reply = lambda body: (429, "") if len(server.asked) > 6 else completion("The road ahead")
    stopped = run(cli, server, command)
    assert stopped.status == 2
    assert "answered 429" in stopped.err
    server.asked, server.reply = [], lambda body: completion("The road ahead")
    assert run(cli, server, f"{command} --option timeout=200").json[0]["frames"] == 9
    assert len(server.asked) == 3


def test_examples_come_from_training_by_seed(cli, server):
    for seed in (1, 1, 2):
        [result] = run(cli, server, f"qwen-vl --limit 1 --option shots=2 --seed {seed}").json
    first, again, other = (request["messages"] for request in server.asked)
    assert first == again != other
    assert [message["role"] for message in first] == ["user", "assistant", "user", "assistant", "user"]
    training = drivegaze.open_dataset("demo", split="train")
    assert [first[1]["content"]] in training.references()
    card = drivegaze.Result.load(result["path"]).record.card
    assert (card.name, card.regime, card.training_data) == ("qwen-vl-2-shot", "in-context", ("demo/train",))


@pytest.mark.parametrize("model", ["llava", "center+llava"])
def test_an_example_from_a_test_video_is_refused(model, cli, server):
    done = run(cli, server, f"{model} --split train --option shots=64 --option examples=demo")
    assert done.status == 2
    assert "An example comes from the test video" in done.err


@pytest.mark.parametrize("values", ["density", "log"])
def test_a_pair_shows_the_predicted_map_and_keeps_it(values, cli, server, tmp_path):
    (tmp_path / "c++").mkdir()
    (tmp_path / "c++" / "corner.py").write_text(
        "import numpy as np, drivegaze\n"
        "def predict(clip):\n"
        "    image = np.full((9, 16), 1e-9)\n"
        "    image[:3, :4], image[6:, 12:] = 1, 1e-4\n"
        f"    return {'np.log(image)' if values == 'log' else 'image'}\n"
        f"predict.card = drivegaze.ModelCard(name='corner', values='{values}')\n"
    )
    [pair] = run(cli, server, "c++/corner.py:predict+llava --limit 1").json
    [alone] = cli("run c++/corner.py:predict -d demo --limit 1 --json").json
    assert (pair["model"], pair["overall"]["kld"]) == ("corner+llava", alone["overall"]["kld"])
    assert "cider_r" in pair["overall"]
    frame = drivegaze.open_dataset("demo").pictures("test-01").fetch(0)()
    change = np.abs(picture_in(server.asked[0]["messages"][0]) - frame)
    assert change[:40, :50].mean() > 30
    assert change[60:, 80:].mean() < 4  # where the driver really looks


def test_a_pair_fits_its_prior_and_passes_options_to_each_half(cli, server):
    [result] = run(cli, server, "Task-Prior+LLaVA --limit 1 --option gaze.shrinkage=5 --device cpu").json
    [alone] = cli("run task-prior -d demo --limit 1 --option shrinkage=5 --json").json
    assert result["overall"]["kld"] == alone["overall"]["kld"]
    assert "no captioner" in cli("run center+uniform -d demo").err
    assert "gives no maps" in run(cli, server, "constant-text+llava").err
    assert "Did you mean 'mlnet'" in run(cli, server, "mlent+llava").err
