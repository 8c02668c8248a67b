"""Learners of a boundary fragment.

They use only public names, so that you can copy and change one.
"""
