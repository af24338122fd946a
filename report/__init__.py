"""What people read: HTML reports, their pictures and tables."""
