"""Measures an agent from outside: by API watch, audit log and /proc."""
