"""HTML pages, charts and tables. A page is one file, and asks no server for anything."""
