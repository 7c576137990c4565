"""Draws what people look at: thumbnails, contact sheets and annotated video."""
