"""Types and geometry that every other part shares."""
