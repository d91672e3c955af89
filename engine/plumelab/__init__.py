"""Find, name and measure gas plumes in long-wave infrared cubes."""

__version__ = "0.1.0"
