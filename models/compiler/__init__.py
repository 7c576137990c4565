"""The torch networks, and their conversion to checked OpenVINO ones."""
