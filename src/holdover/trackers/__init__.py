"""Facts that outlast a run. Each tracker owns its bounded table."""
