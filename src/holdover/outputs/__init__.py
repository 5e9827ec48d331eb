"""Where records go: OpenTelemetry, the journal, the terminal and HTML."""
