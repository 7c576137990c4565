"""Links detections into tracklets by motion and appearance (CPSN)."""
