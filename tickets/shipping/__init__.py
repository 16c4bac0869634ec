"""Pull requests that have no issue: adopted ones, promotions, releases and the bootstrap."""
