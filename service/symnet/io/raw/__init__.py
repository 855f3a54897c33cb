"""What readers return: tables, stacks and images as their files have them."""
