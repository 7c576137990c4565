"""The ways to match an entry. Each is a `Matcher` (see signal.py), and screening.py lists them."""
