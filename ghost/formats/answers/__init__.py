"""Tables and files that hold several people's answers for each image."""
