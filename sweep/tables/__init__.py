"""From a user's file or frame to a `Dataset`.

`formats` or `memory` gives a `RawTable` of cells, and `coding` makes features and classes of it.
"""
