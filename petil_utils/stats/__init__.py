"""Statistics on plain arrays: they know nothing of studies, files or plots."""
