"""Does every interval that a report prints hold its truth 95 times in 100? See __main__.py."""
