"""Lowering: one pass from a checked module to its Python. Start at `lowering.lower`."""
