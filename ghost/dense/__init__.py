"""Small heads on patch tokens, which judge where objects are with no detector."""
