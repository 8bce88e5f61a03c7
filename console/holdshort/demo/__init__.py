"""Throw-away hosts made of real repositories, processes and files, for the demo and the tests."""
