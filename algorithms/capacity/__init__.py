"""The minimax regret of a finite class of hypotheses."""
