"""Invented search worlds. A spec becomes rows, the rows become pages and questions, and all go into one database."""
