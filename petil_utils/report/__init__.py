"""What the notebooks display, and the running and export of them."""
