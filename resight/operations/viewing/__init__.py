"""What a person looks at: stills, two videos side by side, lists of videos, and the work in hand."""
