"""Every setting, from flags, RESIGHT_* variables and one TOML file."""
