"""Re-identification: describes objects, and scores whether two are the same one."""
