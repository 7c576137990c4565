"""The four stages (shots, tracklets, features and matcher), and the two ways to run them.

`pipeline` runs them in one process and `kafka` in many. Both build them through `stages`, and a service
runs each job under the one `policy`.
"""
