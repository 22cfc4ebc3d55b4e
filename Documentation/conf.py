# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Sphinx's settings for "make docs"."""

project = "twq"
author = "The twq authors"
primary_domain = "c"
highlight_language = "none"
pygments_style = "friendly"
# A name in single backquotes links to the reference, and is a warning if it is not there.
default_role = "any"
# Typographic dashes would spoil options such as --wait.
smartquotes = False

html_theme = "alabaster"
html_theme_options = {"description": "The twin workqueue", "page_width": "72em"}
html_sidebars = {"**": ["about.html", "navigation.html", "searchbox.html"]}
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_copy_source = False
toc_object_entries_show_parents = "hide"

man_pages = [("twqctl", "twqctl", "hash files, scrub disks and operate kernel pools", "", 1)]
