"""One scorer for every model, and for results files from other tools."""
