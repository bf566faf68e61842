"""Small typed containers of arrays. They import nothing else from the package."""
