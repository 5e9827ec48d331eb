"""The reset contract and the settings."""
