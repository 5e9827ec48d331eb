"""Everything that knows Microsoft Agent Framework: its hook points, and where it keeps state."""
