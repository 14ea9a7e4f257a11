"""The language server. `server` and `handlers` speak the protocol; each question has a file."""
