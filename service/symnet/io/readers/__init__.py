"""One module for each file format. `symnet.io.registry` imports each when it is first needed."""
