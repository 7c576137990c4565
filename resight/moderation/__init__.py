"""Banks of known content, the verdict on each upload, and the decisions of moderators.

banks/ keeps the entries, and signals/ has a way to match each kind. screening.py runs the signals over a
video, policy.py decides the verdict from their evidence, and verdicts/ stores and publishes it.
"""
