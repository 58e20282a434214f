"""Figures, tables and sentences for chapters 2 to 7, which follow the PETIL paper step by step."""
