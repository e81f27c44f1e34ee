"""Measurements → readings → a posterior → its samples → a verdict on them."""
