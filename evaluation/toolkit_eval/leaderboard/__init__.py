"""Entries ranked on a board. The built-in agents' entries are in `entries/`, so every board has them."""
