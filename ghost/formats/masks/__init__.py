"""Segmentation masks that are files of their own."""

from ghost.formats.masks.names import is_named_for_masks as is_named_for_masks
from ghost.formats.masks.pairing import find_masks as find_masks
