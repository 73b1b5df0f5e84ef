"""Francetich and Kreps, remade: the experiments, the tables, and the claims in the prose."""
