"""An OTLP receiver on 127.0.0.1, by gRPC and HTTP, and the programs that send to it."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import grpc
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ROOT = Path(__file__).parents[2]
SIGNALS = {
    "traces": ("trace.v1.TraceService", ExportTraceServiceRequest),
    "metrics": ("metrics.v1.MetricsService", ExportMetricsServiceRequest),
    "logs": ("logs.v1.LogsService", ExportLogsServiceRequest),
}


def attributes(item):
    return {pair.key: _plain(pair.value) for pair in item.attributes}


def _plain(value):
    kind = value.WhichOneof("value")
    return [_plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def points(request):
    """(resource attributes, metric, data point) for holdover's metrics."""
    for resource in request.resource_metrics:
        for metric in (m for scope in resource.scope_metrics if scope.scope.name == "holdover" for m in scope.metrics):
            for point in getattr(metric, metric.WhichOneof("data")).data_points:
                yield attributes(resource.resource), metric, point


def value_of(point):
    return getattr(point, point.WhichOneof("value"))


def eventually(read, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):  # a server that is still starting
            if value := read():
                return value
        time.sleep(0.05)
    raise AssertionError("the condition never came true")


class Receiver:
    """Keeps what it is sent. While `answering` is clear it takes requests and hangs."""

    def __init__(self, on_metrics=lambda request: None):
        self.received = {signal: [] for signal in SIGNALS}
        self.answering = threading.Event()
        self.answering.set()
        self._on_metrics = on_metrics
        self._http = serve_posts(lambda path, body: self._take(path.removeprefix("/v1/"), body))
        self._grpc = grpc.server(ThreadPoolExecutor(4))
        for signal, (service, _) in SIGNALS.items():
            methods = {"Export": grpc.unary_unary_rpc_method_handler(partial(self._take, signal))}
            handler = grpc.method_handlers_generic_handler(f"opentelemetry.proto.collector.{service}", methods)
            self._grpc.add_generic_rpc_handlers([handler])
        self._ports = {"grpc": self._grpc.add_insecure_port("127.0.0.1:0"), "http/protobuf": self._http.server_port}
        self._grpc.start()

    def _take(self, signal, body, context=None):
        request = SIGNALS[signal][1].FromString(body)
        self.received[signal].append(request)
        if signal == "metrics":
            self._on_metrics(request)
        self.answering.wait()
        return b""

    def close(self):
        self.answering.set()
        self._grpc.stop(0).wait()
        self._http.shutdown()
        self._http.server_close()

    @contextmanager
    def start(self, *command, protocol="http/protobuf", cwd=None, pass_fds=(), **variables):
        """Starts a program of this Python environment, with this receiver as its endpoint."""
        environment = {
            **os.environ,
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join([str(ROOT / "examples"), str(ROOT / "tests/production/apps")]),
            "PYTHONUNBUFFERED": "1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._ports[protocol]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_METRIC_EXPORT_INTERVAL": "3600000",  # so that only a flush can explain an export
            "no_proxy": "127.0.0.1",
            **variables,
        }
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, env=environment, cwd=cwd, pass_fds=pass_fds, text=True, **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, *command, **options):
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate()
        assert process.returncode == 0, stderr
        return stdout, stderr

    def spans(self):
        resources = [resource for request in self.received["traces"] for resource in request.resource_spans]
        return [span for resource in resources for scope in resource.scope_spans for span in scope.spans]

    def leaking_spans(self):
        return [span for span in self.spans() if "holdover.findings.count" in attributes(span)]

    def events(self):
        resources = [resource for request in self.received["logs"] for resource in request.resource_logs]
        records = [record for resource in resources for scope in resource.scope_logs for record in scope.log_records]
        return [record for record in records if record.event_name == "holdover.finding"]

    def points(self, name):
        found = (each for request in self.received["metrics"] for each in points(request))
        return [(resource, p) for resource, metric, p in found if metric.name == f"agent_framework.holdover.{name}"]

    def counts(self, name):
        """The counter's latest total in each process that has counted anything, smallest first."""
        processes = {}
        for resource, point in self.points(name):
            series = processes.setdefault(resource.get("service.instance.id"), {})
            series[frozenset(attributes(point).items())] = value_of(point)
        return sorted(filter(None, (sum(series.values()) for series in processes.values())))


def serve_posts(take):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            take(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server
