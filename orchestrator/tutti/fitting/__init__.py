"""Estimates a simulator's profile from what a real sensor recorded."""
