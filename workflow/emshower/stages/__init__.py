"""One module for each rule file, and one function for each rule: read files, call the steps or physics, write files.

Rules of one file may run in different environments, so each function imports its heavy libraries itself.
"""
