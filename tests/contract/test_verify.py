"""`audit --verify`, through the real openai package, against a service on this machine."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.contracts import healthy, stored, write_journal


class Service(BaseHTTPRequestHandler):
    def parse_request(self):
        parsed = super().parse_request()
        self.server.requests.append(f"{self.command} {self.path}")
        return parsed

    def do_GET(self):
        id = self.path.rpartition("/")[2]
        status, body = self.server.answers.get(id, (404, {"error": {"message": f"Id '{id}' not found.", "code": None}}))
        self.send_response(status)
        self.send_header("content-type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def service(empty_folder, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.requests, server.answers = [], {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def verify(contract, config):
    def audit(*expired, **fields):
        records = [*healthy(), stored("resp_recent"), *(stored(id, time=0, **fields) for id in expired)]
        write_journal(Path("logs/holdover.jsonl"), records)
        return contract("audit", "--verify", "--format", "json")

    return audit


def existence(result):
    return {item["id"]: item["existence"] for item in json.loads(result.out)["expired"]}


def test_it_only_reads_and_only_what_is_past_retention(service, verify):
    service.answers = {"conv_kept": (200, {"id": "conv_kept"}), "resp_kept": (200, {"output": "a user's secret"})}
    result = verify("conv_kept", "resp_kept", "resp_deleted")
    assert result.status == 66
    assert existence(result) == {"conv_kept": "exists", "resp_kept": "exists", "resp_deleted": "not-found"}
    assert "privacy-team must delete them" in result.out
    assert "secret" not in result.out + result.err
    assert sorted(service.requests) == [
        "GET /v1/conversations/conv_kept",
        "GET /v1/responses/resp_deleted",
        "GET /v1/responses/resp_kept",
    ]


def test_retention_holds_once_the_service_finds_none_and_nothing_is_asked_without_the_flag(service, verify, contract):
    assert verify("conv_1", "resp_1").status == 0
    assert contract("audit").status == 67
    assert len(service.requests) == 2


@pytest.mark.parametrize(
    "answer",
    [
        (500, {}),
        (429, {}),
        (403, {}),
        (404, "<h1>Not Found</h1>"),
        (404, {"detail": "Not Found"}),
        (404, {"error": {"message": "Invalid URL (GET /responses/resp_1)"}}),
        (404, {"error": {"code": "404", "message": "Resource not found"}}),
        (200, "<h1>Sign in</h1>"),
    ],
)
def test_an_unclear_answer_is_no_evidence(service, verify, answer):
    service.answers = {"resp_1": answer}
    result = verify("resp_1")
    assert (result.status, existence(result)) == (67, {"resp_1": "unverified"})
    assert "127.0.0.1" in json.loads(result.out)["notices"][0]


def test_ids_of_another_shape_are_not_sent(service, verify):
    assert set(existence(verify("thread_1", "3fa9c0de", "resp_1/input_items")).values()) == {"unverified"}
    assert service.requests == []


@pytest.mark.parametrize(("path", "state"), [("/v1/", "not-found"), ("/v1", "not-found"), ("/other/v1", "unverified")])
def test_only_the_service_that_issued_an_id_is_asked(service, verify, path, state):
    result = verify("resp_1", service=f"http://127.0.0.1:{service.server_port}{path}")
    assert existence(result) == {"resp_1": state}
    assert len(service.requests) == (state == "not-found")
    assert ("set OPENAI_BASE_URL" in result.out) == (state == "unverified")


def test_a_record_that_names_no_service_comes_with_a_warning(verify):
    assert "make sure that it was 127.0.0.1" in verify("resp_1").out


def test_stored_completions_are_asked_about_and_a_remote_agents_conversations_are_not(service, verify):
    service.answers = {"chatcmpl-1": (200, {})}
    verify("chatcmpl-1", object="completion")
    assert existence(verify("conv_1", object="remote-conversation")) == {"chatcmpl-1": "exists", "conv_1": "unverified"}
    assert set(service.requests) == {"GET /v1/chat/completions/chatcmpl-1"}


def test_a_refused_key_stops_the_audit(service, verify):
    service.answers = {"resp_1": (401, {"error": {"message": "Incorrect API key"}})}
    result = verify("resp_1")
    assert result.status == 2
    assert "refused the key" in result.err


def test_a_service_that_hangs_up_stops_the_audit(verify, monkeypatch):
    monkeypatch.setattr(Service, "do_GET", lambda self: None)
    result = verify("resp_1")
    assert result.status == 2
    assert "no answer from 127.0.0.1" in result.err


def test_a_missing_key_or_package_is_named(verify, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "set OPENAI_API_KEY" in verify().err
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "pip install openai" in verify().err
