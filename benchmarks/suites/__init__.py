"""The built-in suites, methods, scales and published numbers, as YAML."""
