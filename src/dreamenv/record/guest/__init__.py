"""The first process of a sandbox. It runs on the system's Python, so it imports only the standard library."""
