"""What the chapters on survival curves and hazard ratios need besides their methods."""
