"""Settings of the documentation site; `make docs` builds it."""

project = "stratomics"
copyright = "the stratomics developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "stratomics"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
myst_heading_anchors = 4
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_rtype = False
