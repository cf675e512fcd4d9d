"""A prompted model through `transformers serve` on loopback, against the same model in this process."""

import base64
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import transformers as hf

import drivegaze
from drivegaze.captioner import Question
from drivegaze.plugins import decode_picture, jpeg_address

for package in ("fastapi", "openai", "uvicorn"):
    pytest.importorskip(package)


@pytest.fixture
def served(tiny, tmp_path):
    """The folder and address of a tiny model whose publisher asks for sampling and a penalty."""
    folder = shutil.copytree(tiny("llava"), tmp_path / "served")
    sampling = {"do_sample": True, "temperature": 5.0, "repetition_penalty": 0.2}
    hf.GenerationConfig(eos_token_id=2, **sampling).save_pretrained(folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            said = []
            for line in server.stdout:
                said.append(line)
                if f"running on http://127.0.0.1:{port}" in line:
                    break
            else:
                pytest.fail("".join(said))
            yield str(folder), f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_it_writes_what_the_local_model_writes_and_its_cut_off_answers_are_flagged(served, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    folder, address = served
    pictures = np.random.default_rng(0).integers(0, 256, (3, 36, 64, 3), np.uint8)
    as_sent = [
        decode_picture(base64.b64decode(jpeg_address(each).partition(",")[2]), ".jpg") for each in pictures
    ]
    remote = drivegaze.load_model("llava", backbone=folder, endpoint=address, max_tokens=8)
    local = drivegaze.load_model("llava", backbone=folder, device="cpu", max_tokens=8)
    answers = list(remote.answer([Question([each], "Why?") for each in pictures]))
    assert answers == list(local.answer([Question([each], "Why?") for each in as_sent]))
    assert len(set(answers)) > 1
    assert [answer.flags for answer in answers] == [("cut off",)] * 3
