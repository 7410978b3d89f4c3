"""What all searches share: scoring, ranking, results, progress and delegation."""
