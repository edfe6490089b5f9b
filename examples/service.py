"""A threaded scoring service on the loopback address, and a bounded load test that checks every answer."""

import json
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

import bayesfast as bf

MAX_BODY_BYTES = 1 << 16
CLIENTS, REQUESTS_EACH = 8, 250


def serve(model_file: Path) -> ThreadingHTTPServer:
    """POST one JSON object; the answer is {"action": ...}. All the threads share one rule, with no lock."""
    rule = bf.load(model_file)

    class Handler(BaseHTTPRequestHandler):
        protocol_version, timeout, disable_nagle_algorithm = "HTTP/1.1", 10, True

        def do_POST(self) -> None:
            try:
                if not 0 <= (size := int(self.headers.get("Content-Length", 0))) <= MAX_BODY_BYTES:
                    self.close_connection = True
                    raise ValueError(f"The body must have at most {MAX_BODY_BYTES} bytes.")
                status, answer = 200, {"action": rule.predict([json.loads(self.rfile.read(size))]).item()}
            except (ValueError, RecursionError) as error:
                status, answer = 400, {"error": str(error)}
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def ask(port: int, payments: list[dict[str, Any]]) -> list[dict[str, str]]:
    connection, answers = HTTPConnection("127.0.0.1", port, timeout=10), []
    for payment in payments:
        connection.request("POST", "/", json.dumps(payment).encode())
        answers.append(json.load(connection.getresponse()))
    connection.close()
    return answers


rng = np.random.default_rng(0)
is_fraud = rng.random(CLIENTS * REQUESTS_EACH) < 0.1
payments = [
    {"amount": rng.lognormal(3 + fraud), "channel": "web" if rng.random() < 0.3 + 0.5 * fraud else "shop"}
    for fraud in is_fraud
]
rule = bf.MinimumRiskClassifier(bf.NaiveBayes({"amount": "lognormal"}), {"allow": {True: 8}, "block": {False: 1}})
expected = rule.fit(payments, is_fraud).predict(payments).tolist()

with tempfile.TemporaryDirectory() as folder:
    bf.save(rule, Path(folder, "fraud.bf"))
    server = serve(Path(folder, "fraud.bf"))
with server, ThreadPoolExecutor(CLIENTS) as clients:
    start = time.perf_counter()
    shares = [payments[first : first + REQUESTS_EACH] for first in range(0, len(payments), REQUESTS_EACH)]
    actions = [
        answer["action"]
        for answers in clients.map(lambda share: ask(server.server_port, share), shares)
        for answer in answers
    ]
    seconds = time.perf_counter() - start
    print("A misspelt key gives:", ask(server.server_port, [{"amuont": 5}])[0]["error"])
    server.shutdown()

assert actions == expected
print(
    f"All {len(actions)} answers were right, from {CLIENTS} clients at {len(actions) / seconds:,.0f} requests a second."
)
