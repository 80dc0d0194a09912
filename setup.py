"""Hands the facts in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import find_packages, setup

config = ConfigParser()
config.read("settings.ini", encoding="utf-8")
settings = config.defaults()

setup(
    version=settings["version"],
    description=settings["description"],
    license_expression=settings["license"],
    install_requires=settings["requirements"].split(),
    extras_require={name: needs.split() for name, needs in config["extras"].items() if name not in settings},
    packages=find_packages(include=["legal_lt*"]),
    include_package_data=True,
    entry_points={
        "console_scripts": settings["console_scripts"].split(),
        "nbdev": ["legal_lt = legal_lt._modidx:d"],
    },
)
