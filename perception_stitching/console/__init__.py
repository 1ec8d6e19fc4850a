"""The operator's console: a web server, and the page in `page/` that it serves."""
