"""Choosing a simulator's runs, making them, and keeping them on disk."""
