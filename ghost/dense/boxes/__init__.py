"""Missing, loose and background boxes."""
