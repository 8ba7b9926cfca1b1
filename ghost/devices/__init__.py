"""Choosing a processor or a card, and the arithmetic that suits it."""
