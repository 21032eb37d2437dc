"""The types and file formats that every other layer shares."""
