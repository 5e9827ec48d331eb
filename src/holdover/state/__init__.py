"""Walking and fingerprinting Python objects, without running their code."""
