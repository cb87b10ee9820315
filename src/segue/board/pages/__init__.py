"""One module for each page. A page reads its request, calls what the commands call, and fills a template."""
