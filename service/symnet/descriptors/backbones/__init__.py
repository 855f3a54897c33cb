"""Pretrained vision networks, from their published weights to features."""
