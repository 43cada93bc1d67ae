"""What any program needs: errors, names, settings, files, seeds and progress."""
