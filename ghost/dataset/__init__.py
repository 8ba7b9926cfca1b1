"""The data model: images, their annotations, and edits to them."""
