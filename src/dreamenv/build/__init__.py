"""Making worlds from recordings and folders, and checking them."""
