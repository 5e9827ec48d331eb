"""Real Prometheus and Alertmanager on 127.0.0.1, with the shipped configuration and a webhook."""

import json
import socket
import struct
import subprocess
from contextlib import ExitStack

import httpx
import yaml
from support.otlp import ROOT, Receiver, attributes, eventually, points, serve_posts, value_of
from support.programs import require_program


def read_yaml(path):
    return yaml.safe_load((ROOT / path).read_text())


class Stack(ExitStack):
    def start(self, folder):
        self.notifications = []
        self.client = self.enter_context(httpx.Client(trust_env=False, timeout=30))
        webhook = serve_posts(lambda path, body: self.notifications.append(json.loads(body)))
        self.callback(webhook.server_close)
        self.callback(webhook.shutdown)

        config = read_yaml("deploy/alertmanager/alertmanager.yml")
        config["route"].update(group_wait="2s", group_interval="1s")
        config["receivers"][0]["webhook_configs"] = [{"url": f"http://127.0.0.1:{webhook.server_port}/"}]
        program = require_program("prometheus-alertmanager", "alertmanager")
        alertmanager = self._serve(
            program, folder / "alertmanager", config, "--cluster.listen-address=", "--storage.path=."
        )

        config = read_yaml("deploy/prometheus/prometheus.yml")
        config["global"]["evaluation_interval"] = "500ms"
        config["rule_files"] = [str(ROOT / "deploy/prometheus" / name) for name in config["rule_files"]]
        config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager]}]
        flags = "--web.enable-remote-write-receiver", "--rules.alert.resend-delay=1s", "--storage.tsdb.path=."
        (folder / "assets").mkdir()
        (folder / "assets/docs").symlink_to(ROOT / "docs")
        assets = f"--web.user-assets={folder / 'assets'}"
        self.url = "http://" + self._serve(require_program("prometheus"), folder / "prometheus", config, assets, *flags)
        self.receiver = Receiver(self._write)
        self.callback(self.receiver.close)
        return self

    def _serve(self, program, folder, config, *flags):
        folder.mkdir()
        (folder / "config.yml").write_text(yaml.safe_dump(config))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [program, "--config.file=config.yml", f"--web.listen-address={address}", "--log.level=warn", *flags]
        self.callback(self.enter_context(subprocess.Popen(command, cwd=folder)).kill)
        eventually(lambda: self._ready(address))
        return address

    def _ready(self, address):
        try:
            return self.client.get(f"http://{address}/-/ready").is_success
        except httpx.TransportError:
            return False

    def query(self, expression):
        """The result as {label values, in the order of their names: value}."""
        answer = self.client.post(f"{self.url}/api/v1/query", data={"query": expression}).raise_for_status()
        rows = answer.json()["data"]["result"]
        return {tuple(value for _, value in sorted(row["metric"].items())): float(row["value"][1]) for row in rows}

    def _write(self, request):
        """Stands in for Prometheus 3's OTLP endpoint, which Debian's Prometheus lacks: same names, by remote write."""
        body = b""
        for resource, metric, point in points(request):
            suffix = "_seconds" * (metric.unit == "s") + "_total" * metric.sum.is_monotonic
            labels = {
                "__name__": metric.name.replace(".", "_") + suffix,
                "job": resource["service.name"],
                "instance": resource["service.instance.id"],
                **attributes(point),
            }
            pairs = (_field(1, _field(1, k.encode()) + _field(2, v.encode())) for k, v in sorted(labels.items()))
            sample = b"\x09" + struct.pack("<d", value_of(point)) + b"\x10" + _varint(point.time_unix_nano // 10**6)
            body += _field(1, b"".join(pairs) + _field(2, sample))
        if body:
            snappy_literal = _varint(len(body)) + b"\xfc" + struct.pack("<I", len(body) - 1) + body
            self.client.post(f"{self.url}/api/v1/write", content=snappy_literal).raise_for_status()


def _field(number, payload):
    return bytes([number << 3 | 2]) + _varint(len(payload)) + payload


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
