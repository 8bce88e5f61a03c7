"""Runs the probes and hands what they saw to the verdicts."""
