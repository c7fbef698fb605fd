"""Several configs, trained and scored alike, in one table."""
