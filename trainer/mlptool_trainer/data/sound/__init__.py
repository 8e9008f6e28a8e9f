"""Files of sound, and the recordings in them."""
