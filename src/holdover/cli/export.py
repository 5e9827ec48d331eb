"""OTLP export for `holdover run`, only when the standard variables ask for it."""

import logging
import os

from opentelemetry import metrics, trace

from holdover import health
from holdover.outputs.events import logs_api

_SIGNALS = ("TRACES", "METRICS", "LOGS")


def configure() -> None:
    """Sets the global providers, as `opentelemetry-instrument` would, for the signals that were asked for.

    The first provider to be set wins, so this is called as late as the first run, and leaves alone the
    signals for which the program has set up its own.
    """
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true" or not any(map(_exporter, _SIGNALS)):
        return
    providers = (trace.get_tracer_provider(), metrics.get_meter_provider(), logs_api().get_logger_provider())
    exporters = {
        f"OTEL_{signal}_EXPORTER": ("Proxy" in type(provider).__name__ and _exporter(signal)) or "none"
        for signal, provider in zip(_SIGNALS, providers, strict=True)
    }
    if set(exporters.values()) == {"none"}:
        return
    from opentelemetry.distro import OpenTelemetryConfigurator

    given, disabled = {name: os.environ.get(name) for name in exporters}, logging.root.manager.disable
    os.environ.update(exporters)
    logging.disable(logging.WARNING)  # it warns of each provider that is already set
    try:
        OpenTelemetryConfigurator().configure()  # type: ignore[no-untyped-call]
    except Exception as error:
        logging.disable(disabled)
        health.failed("config", f"nothing is exported, since the OTEL_* variables are not valid: {error}")
    finally:
        logging.disable(disabled)
        for name, value in given.items():  # the program sees the environment that it was given
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def _exporter(signal: str) -> str | None:
    named = os.environ.get(f"OTEL_{signal}_EXPORTER", "").strip()
    has_endpoint = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{prefix}ENDPOINT") for prefix in ("", f"{signal}_"))
    return None if named == "none" else named or ("otlp" if has_endpoint else None)
