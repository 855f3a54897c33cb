"""SymNet beside the services that one could build instead, through every interface."""
