"""The parameters of the scorecard: how cells fall into bins, and the weight of each bin."""
