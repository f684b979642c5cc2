"""Turns CTTE's XML into a task-tree model, and a task-tree model into a procedural one."""
