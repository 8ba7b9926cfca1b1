"""People's answers, and the edits that follow from them."""
