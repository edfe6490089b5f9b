"""What explanations need besides the scorers: the classes to compare, and the strongest contributions."""
