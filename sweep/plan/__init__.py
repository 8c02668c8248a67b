"""From a config to the curves to run, given what the folder already holds."""
