"""The scorers, and the finishing step that they share."""
