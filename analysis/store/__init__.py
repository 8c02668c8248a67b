"""The results folder: its files, their format, and which rows count."""
