"""From a failure to its cause: the simplest scenario that has it, and the window that an application really has."""
