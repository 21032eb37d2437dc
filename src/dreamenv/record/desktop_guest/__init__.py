"""What runs inside a desktop's sandbox. These files are copied in, never imported."""
