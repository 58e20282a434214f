"""Measurements that docs/performance.md reports. Run each module with ``python -m``."""
