"""Games after those of ML-Agents. Each uses public names only, so a copy of its file runs anywhere."""
