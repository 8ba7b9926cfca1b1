"""Sending suspects to labelling tools, and reading their answers. One file a tool."""
