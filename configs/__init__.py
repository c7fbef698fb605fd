"""The shipped configs, installed as `skyspot.configs`."""
