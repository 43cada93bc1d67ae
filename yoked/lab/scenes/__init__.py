"""What a trial looks and sounds like. Nothing here needs a device."""
