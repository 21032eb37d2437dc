"""Generated workspaces, and the explorers that work in them through a terminal or SWE's tools."""
