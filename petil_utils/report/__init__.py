"""What notebooks display: tables, figures and sentences."""
