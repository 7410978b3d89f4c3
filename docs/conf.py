"""Sphinx configuration."""

import sklearn_ic

project = "sklearn_ic"
release = sklearn_ic.__version__
copyright = "2027, the sklearn_ic developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
exclude_patterns = ["_build", "_*.md"]
html_theme = "furo"
html_title = "sklearn_ic"
default_role = "literal"
myst_heading_anchors = 2
autodoc_typehints = "none"
numpydoc_show_class_members = False
