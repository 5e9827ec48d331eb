"""The entry point that `opentelemetry-instrument` loads."""

from collections.abc import Collection
from typing import Any

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

from holdover import health, runtime

_PROVIDERS = ("tracer_provider", "meter_provider", "logger_provider")


class HoldoverInstrumentor(BaseInstrumentor):
    def instrumentation_dependencies(self) -> Collection[str]:
        return ("agent-framework-core>=1.13",)  # keep equal to the `instruments` extra

    @health.guarded  # an exception here would skip every instrumentor after this one
    def _instrument(self, **kwargs: Any) -> None:
        active = runtime.start(strict=False, **{name: kwargs.get(name) for name in _PROVIDERS})
        if active and kwargs.get("on_finding"):
            active.on_finding(kwargs["on_finding"])

    def _uninstrument(self, **kwargs: Any) -> None:
        runtime.stop()
