"""The final model put to use: saved, printed in full, drawn as a nomogram, and turned into decisions."""
