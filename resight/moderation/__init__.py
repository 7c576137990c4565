"""Banks of known content, the verdict on each upload, and the decisions of moderators."""
