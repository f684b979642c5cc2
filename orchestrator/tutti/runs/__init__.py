"""What can be done with a run and its folder. Each module joins the dispatcher, the store and the terminal."""
