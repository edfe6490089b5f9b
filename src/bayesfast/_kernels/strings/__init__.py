"""Words, alphabets and n-grams."""
