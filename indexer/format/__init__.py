"""The files of an index: their layout, keys and encodings."""
