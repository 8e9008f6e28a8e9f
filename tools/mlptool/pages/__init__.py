"""What mlptool shows in a browser: the drawing pad and the report."""
