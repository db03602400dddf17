"""The built-in feature extractors. Each module imports its library only when it is used."""
