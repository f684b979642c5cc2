"""Uses a GUI with no model of it: looks at a screen, and acts where a person would."""
