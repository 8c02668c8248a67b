"""Finding, loading and versioning plug-ins: ours and the user's."""
