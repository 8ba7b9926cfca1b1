"""From a source of labelled images to the decoded store."""
