"""Saves a finding of a web page as Playwright tests, which need no Tutti."""
