"""The fitted distribution of one column of a table. Each distribution is a class."""
