"""Printed walls and the pictures made of them."""
