"""The scorecard: a classifier whose log-odds are a sum of weights, each looked up in a table."""
