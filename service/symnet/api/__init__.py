"""The HTTP service. `server.run_server` starts it, and `docs/api.md` describes its routes."""
