"""Memory tests: the assertions, and all of the pytest plugin but its entry point."""
