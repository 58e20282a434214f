"""Thin utilities behind the PETIL notebooks."""
