"""The measurements in the docs. Run each as `python -m benchmarks.NAME`."""
