"""Finds single frames of banked videos and pictures by their PDQ hashes, however brief or plain they are."""
