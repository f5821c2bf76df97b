"""Chat endpoints on loopback: one that follows a script, and `transformers serve`."""

import json
import math
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FLAN_T5 = "google/flan-t5-small"
# `transformers serve` drops as many tokens from an answer as the prompt has, which is right for
# causal models only. This is the hook for a model's own `generate`, and it puts the prompt in front.
_ECHO = """\
import torch


def generate(model, input_ids, tokenizer=None, **options):
    answer = type(model).generate(model, input_ids, **options)
    return torch.cat([input_ids, answer[:, 1:]], dim=1)
"""


def said(text, finish="stop", tokens=None):
    """A reply. `tokens` lists, for each token, the chances of it (first) and of its rivals."""
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    if tokens:
        tops = [[{"token": t, "logprob": math.log(p)} for t, p in at.items()] for at in tokens]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top} for top in tops]}
    return 200, {"choices": [choice], "usage": {"total_tokens": 50}}


def refused(status, message="Try later."):
    return status, {"error": {"message": message}}


class Scripted(ThreadingHTTPServer):
    """Answers with `script(request)`: a status, and JSON or bytes."""

    request_queue_size = 64

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = script, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request["key"] = self.headers["Authorization"].removeprefix("Bearer ")
        self.server.requests.append(request)
        status, body = self.server.script(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):  # the client has timed out
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *args):
        pass


@contextmanager
def flan_t5_server(folder, name=FLAN_T5):
    """Yields the model's name on the server, and the server's address."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    model = Path(folder, "flan-t5")
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.chat_template = "{{ messages | map(attribute='content') | join('\n\n') }}</s>"
    tokenizer.save_pretrained(model)
    AutoModelForSeq2SeqLM.from_pretrained(name).save_pretrained(model)
    (model / "custom_generate").mkdir()
    (model / "custom_generate/generate.py").write_text(_ECHO)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", model]
    command += [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--trust-remote-code",
        "--device",
        "cpu",
    ]
    log = Path(folder, "server.log")
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            while "Uvicorn running" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield str(model), f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()
