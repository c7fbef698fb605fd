"""Finding, checking and resolving configs."""
