"""The TTT language: from a model's text to a program."""
