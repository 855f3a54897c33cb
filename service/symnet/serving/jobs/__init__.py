"""Training jobs: their records, their queue, and the process that trains."""
