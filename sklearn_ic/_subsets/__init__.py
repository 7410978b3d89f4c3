"""Propose and score subsets of terms, for the subset search and the lag search."""
