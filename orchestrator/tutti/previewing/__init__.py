"""What a model would do, shown with no broker and no application: its tasks, its messages and its odds."""
