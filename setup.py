"""Maps the two source folders onto packages; the metadata is in pyproject.toml."""

from setuptools import find_namespace_packages, find_packages, setup

config_folders = find_namespace_packages("configs", exclude=["*__pycache__*"])

setup(
    package_dir={"": "projects", "skyspot.configs": "configs"},
    packages=[
        *find_packages("projects"),
        "skyspot.configs",
        *(f"skyspot.configs.{folder}" for folder in config_folders),
    ],
)
