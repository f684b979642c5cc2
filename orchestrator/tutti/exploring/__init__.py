"""Ways to reach a GUI other than MQTT, and what becomes of an exploration. The search is in `tutti_agents.explorer`."""
