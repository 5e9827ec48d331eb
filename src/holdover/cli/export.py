"""OTLP export for `holdover run`, only when the standard variables ask for it."""

import os

_SIGNALS = ("TRACES", "METRICS", "LOGS")


def configure() -> None:
    """Sets the global providers, as `opentelemetry-instrument` would, for the signals that were asked for."""
    environment = os.environ
    if environment.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return
    wanted = [
        signal
        for signal in _SIGNALS
        if environment.get(f"OTEL_{signal}_EXPORTER", "").strip() not in ("", "none")
        or (
            not environment.get(f"OTEL_{signal}_EXPORTER")
            and (
                environment.get("OTEL_EXPORTER_OTLP_ENDPOINT")
                or environment.get(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
            )
        )
    ]
    if not wanted:
        return
    from opentelemetry.distro import OpenTelemetryConfigurator

    defaults = {
        f"OTEL_{signal}_EXPORTER": "otlp" for signal in wanted if not environment.get(f"OTEL_{signal}_EXPORTER")
    }
    environment.update(defaults)
    try:
        OpenTelemetryConfigurator().configure()
    finally:
        for name in defaults:  # the program sees the environment that it was given
            del environment[name]
