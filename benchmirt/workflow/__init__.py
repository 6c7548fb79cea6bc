"""What needs both fitting and interpreting."""
