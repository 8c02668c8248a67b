"""Constants that several learners derive from the noise level and the budget."""
