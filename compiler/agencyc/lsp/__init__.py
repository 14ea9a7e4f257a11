"""The language server. `server` speaks the protocol, and each question has a file of its own."""
